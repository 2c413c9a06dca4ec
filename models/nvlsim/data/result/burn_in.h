// The verdicts of a burn-in, from what its ports show at the end.
#pragma once

#include <functional>

#include "nvlsim/base/core/parameters.h"
#include "nvlsim/data/result/result.h"

namespace nvlsim {

/// By PortRecord::wire.
using LinkOfWire = std::function<LinkParameters(int wire)>;

/// One for each NVLink. `most_raw_ber` holds for the errors that FEC corrects, over the whole run.
std::vector<LinkVerdict> judge_links(const Result& result, const LinkOfWire& link_of, double most_raw_ber);

/// For a person: the links that failed, and why.
std::string summarize_burn_in(const Result& result);

}  // namespace nvlsim
