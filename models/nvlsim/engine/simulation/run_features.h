#pragma once

#include "nvlsim/base/core/features.h"
#include "nvlsim/data/result/result.h"
#include "nvlsim/data/scenario/scenario.h"

namespace nvlsim {

/// What a run has for its parameters to act on. Without a `result`, whatever only a run can tell is taken to
/// be there.
Features features_of_run(const Scenario& scenario, const Result* result);
/// The same where a user's SystemC model gives the work.
Features features_of_platform(const Scenario& scenario, const Result& result);

}  // namespace nvlsim
