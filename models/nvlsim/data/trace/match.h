#pragma once

#include "nvlsim/data/trace/capture.h"

namespace nvlsim {

/// Joins the ranks' calls into collectives: by group and then by position within it, and sends with receives
/// by peer, tag and position. A group's collectives run one after another, as on a communicator. The ranks
/// get GPUs in ascending order, and start as far apart as they were recorded. `capture` must be as
/// select_domain() leaves it. Throws InputError, naming rank, operation and peers, if the ranks disagree or
/// could never finish.
Workload match_ranks(Capture capture);

}  // namespace nvlsim
