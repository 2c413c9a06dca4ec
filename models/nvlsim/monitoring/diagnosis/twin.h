// A diagnosis put to the test: its fault file is run, and the counters that come out are set against those
// that went in.
#pragma once

#include "nvlsim/data/scenario/scenario.h"
#include "nvlsim/monitoring/diagnosis/diagnosis.h"

namespace nvlsim {

/// Fills in the diagnosis's twin, with the cost to `job` if there is one. Throws InputError for a job that
/// cannot run.
void check_twin(const Evidence& evidence, const System& system, const std::optional<CollectiveWork>& job,
                Diagnosis& diagnosis);

}  // namespace nvlsim
