// The entry of the fuzz-<reader> programs for text other than traces. Any input must be read or refused.
#include <cerrno>

#include "nvlsim/core/input_error.h"
#include "nvlsim/faults/fault.h"
#include "nvlsim/health/paste.h"
#include "nvlsim/scenario/scenario.h"
#include "nvlsim/scenario/system_file.h"
#include "nvlsim/topology/smi_matrix.h"
#include "nvlsim/validation/nccl_tests_log.h"

namespace nvlsim {
namespace {

void read_system_text(std::string_view text) {
  if (const auto matrix = read_smi_matrix(text, "fuzzed")) {
    build_topology(infer_system(*matrix, "fuzzed").blueprint);
    return;
  }
  const SystemFile file = read_system_file(parse_toml(text, "fuzzed"), Author::User);
  ParameterSet parameters;
  for (const Setting& setting : file.settings) parameters.assign(setting.key, setting.text, setting.basis);
  std::set<std::string> keys_used;
  build_topology(blueprint_of(file, parameters.values().topology, keys_used));
}

void read_fault_text(std::string_view text) {
  static const System system = load_resolved_system("hgx-h100");
  read_faults(parse_toml(text, "fuzzed"), system.topology, system.parameters.values().link);
}

}  // namespace
}  // namespace nvlsim

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace nvlsim;
  const std::string_view program = program_invocation_short_name;
  const std::string_view text(data, size);
  try {
    if (program == "fuzz-system") read_system_text(text);
    if (program == "fuzz-faults") read_fault_text(text);
    if (program == "fuzz-counters") read_paste(text, "fuzzed");
    if (program == "fuzz-nccl-tests") read_nccl_tests_log(text, "fuzzed");
  } catch (const InputError&) {
    // A refusal is a correct answer.
  }
  return 0;
}
