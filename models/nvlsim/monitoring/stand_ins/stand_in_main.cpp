#include "nvlsim/monitoring/stand_ins/stand_in_main.h"

#include <chrono>

#include "nvlsim/base/core/files.h"
#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/units.h"
#include "nvlsim/monitoring/telemetry/served_result.h"

namespace nvlsim {
namespace {

/// Each call is a process of its own, so a clock that runs has to be told when it began.
std::size_t present_reading(const Host& host) {
  const auto read = [](const char* name, auto parse) {
    return with_context(name, [&] { return parse(environment_variable(name)); });
  };
  const auto is_set = [](const char* name) { return !environment_variable(name).empty(); };
  if (!is_set("NVLSIM_AT") && !is_set("NVLSIM_EPOCH")) return host.last_reading();
  Time time = is_set("NVLSIM_AT") ? read("NVLSIM_AT", parse_time) : 0;
  if (is_set("NVLSIM_EPOCH")) {
    const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
    const double speed = is_set("NVLSIM_CLOCK") ? read("NVLSIM_CLOCK", parse_number) : 1;
    time =
        later_by(time, std::max(0.0, (now.count() - read("NVLSIM_EPOCH", parse_number)) * speed) * kSecond);
  }
  return host.reading_at(time);
}

}  // namespace

int run_stand_in(std::span<char*> argv, const StandInProgram& program) {
  constexpr int kBadInput = 2;
  constexpr int kBug = 3;
  try {
    const Result result = served_result();
    const Host host = served_host(result);
    Output(stdout).write(program(host, present_reading(host), {argv.begin() + 1, argv.end()}));
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "nvlsim's stand-in: %s\n", error.what());
    return dynamic_cast<const InputError*>(&error) != nullptr ? kBadInput : kBug;
  }
}

}  // namespace nvlsim
