// The flow level on links that are up and make no errors. It needs neither the kernel nor a process of its
// own, so a fit can afford thousands of runs.
#pragma once

#include "nvlsim/base/topology/routes.h"
#include "nvlsim/data/result/result.h"
#include "nvlsim/data/scenario/scenario.h"

namespace nvlsim {

bool is_flawless_flow(const Scenario& scenario);
/// The result has only times.
Result run_flawless(const Scenario& scenario, const Routes& routes);

}  // namespace nvlsim
