// The Xid and SXid lines that the drivers would log.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "nvlsim/data/result/result.h"
#include "nvlsim/monitoring/telemetry/kernel_codes.h"
#include "nvlsim/monitoring/telemetry/snapshot.h"

namespace nvlsim {

/// For the devices in `host`, each with its time from the start of the workload, in order.
std::vector<std::pair<Time, KernelMessage>> kernel_messages(const Result& result, const Topology& topology,
                                                            int generation, const Snapshot& host);

std::string format_dmesg(const Snapshot& snapshot);

}  // namespace nvlsim
