#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "nvlsim/data/trace/capture.h"
#include "nvlsim/data/trace/input.h"

namespace nvlsim {

/// What a trace may leave open.
struct ReadOptions {
  std::optional<int> all_ranks;  // how many ranks "all" means in a CSV or SimAI file that does not say
  std::string groups_file;
  std::optional<std::int64_t> buffer_bytes;  // for an MSCCL algorithm, or kernels without a size
  bool replays_every_rank = false;           // so that the first files can show a trace to be too large
};

/// Reads files, folders and archives that together hold one trace, in a format that is told by their content.
/// Throws InputError.
Capture read_capture(const std::vector<std::string>& paths, const ReadOptions& options = {});
Capture read_capture(Input& input, const ReadOptions& options = {});

}  // namespace nvlsim
