// run --for.
#pragma once

#include "nvlsim/engine/simulation/simulate.h"

namespace nvlsim {

/// Throws InputError for what cannot be repeated.
void check_long_job(const Scenario& scenario);
Result run_long_job(const Scenario& scenario, const Audience& audience);

}  // namespace nvlsim
