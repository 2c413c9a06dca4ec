// What the flow level cannot represent.
#pragma once

#include <string>

#include "nvlsim/data/result/result.h"
#include "nvlsim/data/scenario/scenario.h"

namespace nvlsim {

/// Why the flow level cannot run the scenario; empty if it can.
std::string flow_obstacle(const Scenario& scenario);

/// Says in the notes what the flow level has left out.
void admit_flow_limits(const Scenario& scenario, Result& result);

}  // namespace nvlsim
