// Errors in blocks that hold only idle flits change nothing but counters, so they are drawn in bulk, and an
// idle hour costs no more than an idle microsecond.
#pragma once

#include <span>

#include "nvlsim/base/coding/error_odds.h"
#include "nvlsim/base/core/counters.h"
#include "nvlsim/base/protocol/line_format.h"
#include "nvlsim/random.h"

namespace nvlsim {

/// `chains` has an entry for each of the link's lanes.
void count_idle_errors(const LinkParameters& link, LineFormat format, std::span<const ErrorChain> chains,
                       std::uint64_t blocks, Random& random, PortCounts& counts);

}  // namespace nvlsim
