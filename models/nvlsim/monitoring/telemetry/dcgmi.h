// The tables of `dcgmi nvlink`.
#pragma once

#include <string>

#include "nvlsim/monitoring/telemetry/snapshot.h"

namespace nvlsim {

/// -s
std::string format_dcgmi_status(const Snapshot& snapshot);
/// -e -g N
std::string format_dcgmi_errors(const DeviceReading& gpu);
/// The status, then each GPU's errors.
std::string format_dcgmi(const Snapshot& snapshot);

}  // namespace nvlsim
