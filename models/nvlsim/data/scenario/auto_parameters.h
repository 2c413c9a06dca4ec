// Buffers and timeouts that follow from the rest. By default each is twice what its loop needs, so that no
// default throttles a healthy link, whatever its rate or length.
#pragma once

#include "nvlsim/data/scenario/system.h"

namespace nvlsim {

/// Fills in everything that is kAuto, and each class of link. Throws InputError for values that contradict
/// each other.
void resolve_parameters(System& system);

}  // namespace nvlsim
