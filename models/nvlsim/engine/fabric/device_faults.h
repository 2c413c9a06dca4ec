#pragma once

#include "nvlsim/data/faults/schedule.h"
#include "nvlsim/engine/fabric/fabric_manager.h"

namespace nvlsim {

/// Plays the world outside the links, from which the fabric manager learns what no port can tell it: a host's
/// driver sees its GPU fall off the bus and come back, and whoever ends a fault reports the repair.
void post_device_faults(const FaultSchedule& schedule, Time workload_start, FabricManager& manager);

}  // namespace nvlsim
