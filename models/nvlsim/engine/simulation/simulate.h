// Scenario in, Result out.
//
//   Scenario scenario{.system = load_resolved_system("pair"), .work = SyntheticTraffic{.load = 1}};
//   const Result result = simulate(scenario);
#pragma once

#include <functional>

#include "nvlsim/data/result/result.h"
#include "nvlsim/data/scenario/scenario.h"

namespace nvlsim {

/// Told now and then what share of the work is done. It runs in the simulation's process.
using ProgressCallback = std::function<void(double share)>;

/// Throws the InputError with which simulate() would refuse to start.
void check_runnable(const Scenario& scenario);

/// Names the user's settings that the run will not read, as far as that is known before it.
std::vector<std::string> notes_before_running(const Scenario& scenario);

/// Runs in a process of its own, so it can be called any number of times. Throws InputError, also for a
/// job that fails by its settings alone.
Result simulate(const Scenario& scenario, const ProgressCallback& on_progress = {});

}  // namespace nvlsim
