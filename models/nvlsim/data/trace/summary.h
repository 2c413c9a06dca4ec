// What `nvlsim trace info` prints.
#pragma once

#include <string>
#include <vector>

#include "nvlsim/data/trace/capture.h"

namespace nvlsim {

/// A table of operations for each set of ranks that do the same, and then what was left out.
std::string summary_text(const Capture& capture);
/// `format`, `world_size`, and `ranks`, each with `rank` and `ops`; and `coverage`, if there is one.
std::string summary_json(const Capture& capture);
/// What the reader assumed, and what would keep the trace from replaying.
std::vector<std::string> summary_notes(const Capture& capture);

}  // namespace nvlsim
