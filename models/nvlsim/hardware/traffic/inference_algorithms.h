// The all-reduces of inference libraries, in which every member deals with every other at once. Flags make up
// their barriers.
#pragma once

#include "nvlsim/hardware/traffic/algorithms.h"

namespace nvlsim {

/// `kernel` is one of those all-reduces.
Schedule inference_schedule(KernelKind kernel, const Collective& collective, int members);

}  // namespace nvlsim
