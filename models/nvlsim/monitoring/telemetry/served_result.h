// The result and the host that the stand-ins for NVIDIA's tools serve, as the environment names them.
#pragma once

#include <string_view>

#include "nvlsim/monitoring/telemetry/host.h"

namespace nvlsim {

constexpr std::string_view kServedDriverVersion = "580.00.00";

/// Empty if it is not set.
std::string_view environment_variable(const char* name);

// These throw InputError.
/// From NVLSIM_RESULT.
Result served_result();
/// From NVLSIM_NODE.
Host served_host(const Result& result);

}  // namespace nvlsim
