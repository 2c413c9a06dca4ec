// From the ranks that the files hold to the ranks that are replayed.
#pragma once

#include <vector>

#include "nvlsim/data/trace/capture.h"

namespace nvlsim {

/// Leaves exactly the ranks in `domain`, which is sorted, of a job of `world_size`. Ranks without a file are
/// mirrored, and calls are cut down to what happens among the ranks of the domain. Afterwards groups list
/// their members, sizes are whole buffers, and no call is a gather or a scatter. Each assumption leaves a
/// note, and the coverage is set. Throws InputError.
void select_domain(Capture& capture, int world_size, const std::vector<int>& domain);

/// Throws InputError, with the reasons, if the trace has communication and all of it was left out.
void require_something_modelled(const Capture& capture);

/// Gives each rank of `domain` that has no trace a copy of a similar rank's, moved to its own groups.
/// Throws InputError where that would be unsound, as between the stages of a pipeline.
void mirror_missing_ranks(Capture& capture, int world_size, const std::vector<int>& domain);

}  // namespace nvlsim
