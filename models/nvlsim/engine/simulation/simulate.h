// Scenario in, Result out.
//
//   Scenario scenario{.system = load_resolved_system("pair"), .work = SyntheticTraffic{.load = 1}};
//   const Result result = simulate(scenario);
#pragma once

#include <functional>

#include "nvlsim/data/result/result.h"
#include "nvlsim/data/scenario/scenario.h"

namespace nvlsim {

/// Whoever waits for a run.
struct Audience {
  /// Told now and then what share of the work is done. It runs in the simulation's process.
  std::function<void(double share)> on_progress;
  /// Told before a run that will take long.
  std::function<void(const std::string& warning)> on_long_run;
};

/// Throws the InputError with which simulate() would refuse to start.
void check_runnable(const Scenario& scenario);

/// Names the user's settings that the run will not read, as far as that is known before it.
std::vector<std::string> notes_before_running(const Scenario& scenario);

/// Runs in a process of its own, so it can be called any number of times. Throws InputError, also for a
/// job that fails by its settings alone.
Result simulate(const Scenario& scenario, const Audience& audience = {});

}  // namespace nvlsim
