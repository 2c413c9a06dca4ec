// Real data for a collective, and the check of its result against plain arithmetic. Elements are bytes, and
// sums wrap, so the order of the additions does not matter.
#pragma once

#include "nvlsim/hardware/traffic/planner.h"

namespace nvlsim {

/// Gives every member its input. Leaves the job without buffers if they would take too much memory.
void fill_buffers(Job& job, const Plan& plan);

/// The bytes, over all members, that are not what the collective should have left.
std::int64_t count_wrong_bytes(const Job& job, const Plan& plan, const Collective& collective);

}  // namespace nvlsim
