// What a run's links and switches cost in memory and energy, and the channels behind that.
#pragma once

#include "nvlsim/data/result/result.h"
#include "nvlsim/data/scenario/system.h"

namespace nvlsim {

/// From the result's ports, once their wire use is complete.
void add_cost(const System& system, Result& result);

}  // namespace nvlsim
