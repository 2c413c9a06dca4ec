// Values that are each in range, and cannot hold together. Each refusal names the keys that clash.
#pragma once

#include "nvlsim/base/core/parameters.h"

namespace nvlsim {

// Both throw InputError.
void refuse_clashing_link(const LinkParameters& link);
/// Once every buffer has its size.
void refuse_packets_that_do_not_fit(const Parameters& parameters);

}  // namespace nvlsim
