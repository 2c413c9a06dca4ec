// Questions that only another run can answer: the cost of the faults, of the neighbours, and of each limit.
#pragma once

#include "nvlsim/engine/simulation/simulate.h"

namespace nvlsim {

/// The scenario at the level and for the duration that gave `result`, and without its probes.
Scenario as_it_ran(Scenario scenario, const Result& result);

/// Of each scenario, on all cores; none where it failed. Synthetic traffic has its accepted load, and other
/// work its runs in a second.
std::vector<std::optional<double>> speeds_of(const std::vector<Scenario>& scenarios);
double speed_of(const Scenario& scenario, const Result& result);

/// Runs it again without its faults.
void add_slowdown(const Scenario& scenario, Result& result, const Audience& audience);
/// Runs each of several jobs on a healthy fabric of its own.
void add_times_alone(const Scenario& scenario, Result& result);

}  // namespace nvlsim
