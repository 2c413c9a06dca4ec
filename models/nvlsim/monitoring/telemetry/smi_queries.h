// What nvidia-smi prints outside `nvlink`.
#pragma once

#include <string>
#include <vector>

#include "nvlsim/monitoring/telemetry/host.h"

namespace nvlsim {

using GpuList = std::vector<const DeviceReading*>;

/// -L
std::string format_smi_list(const GpuList& gpus);
/// topo -m, with the links that are up.
std::string format_smi_topo(const Snapshot& snapshot);
/// -q: each GPU's names and its Fabric section.
std::string format_smi_query(const Host& host, const GpuList& gpus);
/// --query-gpu. A field that says nothing of names or links is [N/A].
std::string format_smi_csv(const Host& host, const GpuList& gpus, const std::vector<std::string>& fields,
                           bool has_header);

}  // namespace nvlsim
