// What the levels without frames cannot represent.
#pragma once

#include <string>

#include "nvlsim/data/scenario/scenario.h"
#include "nvlsim/engine/flow/flow_range.h"

namespace nvlsim {

/// Why the level cannot run the scenario; empty if it can.
std::string sampling_obstacle(const Scenario& scenario);
std::string flow_obstacle(const Scenario& scenario);

/// Those that are known before the run.
Departures departures_by_settings(const Scenario& scenario);
/// No setting is an obstacle or a departure.
bool formulas_apply(const Scenario& scenario);

}  // namespace nvlsim
