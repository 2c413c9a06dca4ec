// Output of nvidia-smi, dcgmi, dcgm-exporter, Fabric Manager and dmesg as people paste it: with or without
// its tabs, one command's after another's, behind a launcher's prefixes, and with prompts and prose between.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "nvlsim/monitoring/telemetry/snapshot.h"

namespace nvlsim {

constexpr std::size_t kMostPastedHosts = 10'000;
constexpr std::int64_t kLargestPasteBytes = 64 << 20;

/// A snapshot for each host that the lines' prefixes or the exporter's labels name; that of a single host
/// goes by "". GPUs go by their index in the text. Throws InputError, naming `source`, for a broken line of a
/// known format, and for text that holds none.
std::map<std::string, Snapshot> read_pasted_hosts(std::string_view text, std::string_view source);

}  // namespace nvlsim
