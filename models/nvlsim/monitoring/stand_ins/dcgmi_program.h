// dcgmi's command line, as far as it concerns NVLink. There is one group, of all GPUs, and every watch is on.
#pragma once

#include <string>
#include <vector>

#include "nvlsim/monitoring/telemetry/host.h"

namespace nvlsim {

/// Throws InputError for what it does not know.
std::string run_dcgmi(const Host& host, std::size_t reading, const std::vector<std::string>& arguments);

}  // namespace nvlsim
