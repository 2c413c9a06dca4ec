#include "nvlsim/monitoring/telemetry/served_result.h"

#include <cstdlib>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"

namespace nvlsim {

std::string_view environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : trim(value);
}

Result served_result() {
  const std::string_view path = environment_variable("NVLSIM_RESULT");
  if (path.empty())
    throw InputError("NVLSIM_RESULT is not set; expected the path of a result that --out has saved");
  return read_saved_result(std::string(path));
}

Host served_host(const Result& result) {
  const std::string_view node = environment_variable("NVLSIM_NODE");
  return node.empty() ? Host(result)
                      : with_context("NVLSIM_NODE", [&] { return Host(result, parse_integer(node)); });
}

}  // namespace nvlsim
