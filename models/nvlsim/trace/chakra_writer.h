#pragma once

#include <string>

#include "nvlsim/trace/workload.h"

namespace nvlsim {

/// Writes `folder`/trace.<rank>.et for each rank, and `folder`/groups.json, as ASTRA-sim reads them. What
/// Chakra has no field for goes into attributes that other readers ignore: `root`, `split_sizes` and
/// `duration_ps`. Creates the folder, and replaces a trace that it wrote there before, whole or not at
/// all. Throws InputError.
void write_chakra(const Workload& workload, const std::string& folder);

}  // namespace nvlsim
