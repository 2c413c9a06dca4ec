// What `nvlsim trace info` prints.
#pragma once

#include <string>
#include <vector>

#include "nvlsim/trace/capture.h"

namespace nvlsim {

/// A table of operations for each set of ranks that do the same.
std::string summary_text(const Capture& capture);
/// `format`, `world_size`, and `ranks`, each with `rank` and `ops`.
std::string summary_json(const Capture& capture);
/// What the reader assumed or left out, and what would keep the trace from replaying.
std::vector<std::string> summary_notes(const Capture& capture);

}  // namespace nvlsim
