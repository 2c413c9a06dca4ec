// Output of nvidia-smi, dcgmi, dcgm-exporter and dmesg as people paste it: with or without its tabs, one
// command's after another's, and with prompts and prose in between.
#pragma once

#include <string_view>

#include "nvlsim/telemetry/snapshot.h"

namespace nvlsim {

constexpr std::int64_t kLargestPasteBytes = 64 << 20;

/// GPUs go by their index in the text. Throws InputError, naming `source`, for a broken line of a known
/// format, and for text that holds none.
Snapshot read_paste(std::string_view text, std::string_view source);

}  // namespace nvlsim
