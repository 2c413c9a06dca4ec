// What the flow level cannot represent, and when to use it all the same.
#pragma once

#include <string>
#include <vector>

#include "nvlsim/result/result.h"
#include "nvlsim/scenario/scenario.h"

namespace nvlsim {

/// Why the flow level cannot run the scenario; empty if it can.
std::string flow_obstacle(const Scenario& scenario);

/// Says in the notes what the flow level has left out, and takes out the counters that it does not keep.
void admit_flow_limits(const Scenario& scenario, Result& result);

struct LevelChoice {
  Fidelity fidelity;
  std::string reason;  // for the notes; empty where there was no choice
};
/// The packet level while the job is small or needs it, and otherwise the flow level.
LevelChoice choose_level(const Scenario& scenario);

}  // namespace nvlsim
