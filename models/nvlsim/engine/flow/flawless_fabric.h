// The flow level on links that are up and make no errors. It needs neither the kernel nor a process of its
// own, so a fit can afford thousands of runs.
#pragma once

#include "nvlsim/base/topology/routes.h"
#include "nvlsim/data/result/result.h"
#include "nvlsim/data/scenario/scenario.h"
#include "nvlsim/engine/flow/fluid_model.h"

namespace nvlsim {

bool is_flawless_flow(const Scenario& scenario);
/// The result has only times.
Result run_flawless(const Scenario& scenario, const Routes& routes);

struct FlawlessRun {
  Result result;  // with times, notes and how it left the level's range
  FluidModel::Totals totals;
};
/// On `routes`, though it was planned for `planned`.
FlawlessRun count_flawless(const Scenario& scenario, const Routes& routes, const Routes& planned);

}  // namespace nvlsim
