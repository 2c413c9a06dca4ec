// What limited a run, its ailing links apart.
#pragma once

#include "nvlsim/tools/report/link_health.h"

namespace nvlsim::report {

// Shares of the time in which the fabric had work:
constexpr double kFull = 0.85;  // of sending, or of that and a stall of its own, for a link to be the limit
constexpr double kNeverEmpty = 0.93;  // of sending and waiting together, for a queue to be
constexpr double kTellingStall = 0.1;

/// The share of the run in which some collective was under way; all of it for other work.
double working_share(const Result& result);

/// The wire, a buffer or a switch, if the counts prove it; and else what they show.
std::string bottleneck_of(const Result& result, const std::vector<Link>& links);

}  // namespace nvlsim::report
