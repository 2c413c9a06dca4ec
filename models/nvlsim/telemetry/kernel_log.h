// The Xid and SXid lines that the drivers would log.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "nvlsim/result/result.h"
#include "nvlsim/telemetry/snapshot.h"

namespace nvlsim {

constexpr int kXidNvlinkError = 74;  // up to generation 4
constexpr int kXidFallenOffBus = 79;
constexpr int kFirstNvlink5Xid = 144;
constexpr int kXidPeerFailed = 145;
constexpr int kXidLinkEvent = 149;
constexpr int kLastNvlink5Xid = 150;
constexpr int kXidRecoveryAction = 154;

/// For the devices in `host`, each with its time from the start of the workload, in order.
std::vector<std::pair<Time, KernelMessage>> kernel_messages(const Result& result, const Topology& topology,
                                                            int generation, const Snapshot& host);

std::string format_dmesg(const Snapshot& snapshot);

}  // namespace nvlsim
