#pragma once

#include <string>
#include <vector>

#include "nvlsim/data/trace/workload.h"

namespace nvlsim {

/// Writes `folder`/trace.<rank>.et for each rank, and `folder`/groups.json, as ASTRA-sim reads them. What
/// Chakra has no field for goes into attributes that other readers ignore: `root`, `split_sizes`,
/// `by_copy_engine`, `kernel_kind`, `summed_bytes`, `duration_ps` and the coverage. Creates the folder, and
/// replaces a trace that it wrote there before, whole or not at all. Throws InputError, also where that would
/// replace or delete an input of the command.
void write_chakra(const Workload& workload, const std::string& folder);

/// What of the workload would be lost in Chakra, or in ASTRA-sim (going by its Workload.cc).
std::vector<std::string> chakra_notes(const Workload& workload);

}  // namespace nvlsim
