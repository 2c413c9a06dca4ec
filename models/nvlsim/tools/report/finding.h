#pragma once

#include <string>

#include "nvlsim/data/result/result.h"

namespace nvlsim::report {

/// What limited the run, and which link is ailing, in a sentence or two. It goes by what the ports counted,
/// and never looks at the faults that were injected.
std::string finding_of(const Result& result);

}  // namespace nvlsim::report
