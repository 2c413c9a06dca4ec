// What `nvlsim trace info` prints.
#pragma once

#include <string>

#include "nvlsim/trace/capture.h"

namespace nvlsim {

/// A table of operations for each set of ranks that do the same.
std::string summary_text(const Capture& capture);
/// `format`, `world_size`, `ranks` (each with `rank` and `ops`), and `notes`.
std::string summary_json(const Capture& capture);

}  // namespace nvlsim
