// Several traces as separate jobs of one workload, each on GPUs of its own.
#pragma once

#include "nvlsim/data/trace/workload.h"

namespace nvlsim {

/// Rank n of `job` runs on `place.gpus[n]`. Throws InputError if another job has one of them.
void add_job(Workload& all, Workload job, PlacedJob place);
/// On the same GPUs.
void keep_only_job(Workload& all, std::size_t job);

}  // namespace nvlsim
