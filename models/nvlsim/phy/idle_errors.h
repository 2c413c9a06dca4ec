// Errors in blocks that hold only idle flits change nothing but counters, so they are drawn in bulk, and an
// idle hour costs no more than an idle microsecond.
#pragma once

#include <span>
#include <vector>

#include "nvlsim/core/counters.h"
#include "nvlsim/phy/error_process.h"
#include "nvlsim/protocol/line_format.h"

namespace nvlsim {

/// Entry k is the chance of k wrong symbols, and the last entry that of more than can be corrected.
using ErrorOdds = std::vector<double>;

/// For a codeword that is spread over the lanes of `chains`, in turns with `interleave` - 1 others.
ErrorOdds codeword_error_odds(const FecBlock& block, std::span<const ErrorChain> chains, int interleave);

/// `chains` has an entry for each of the link's lanes.
void count_idle_errors(const LinkParameters& link, LineFormat format, std::span<const ErrorChain> chains,
                       std::uint64_t blocks, Random& random, PortCounts& counts);

}  // namespace nvlsim
