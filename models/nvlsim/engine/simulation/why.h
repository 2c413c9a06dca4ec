// --why: the run again with one limit lifted at a time. Each lift leaves the others as tight as they were, or
// it would take their credit.
#pragma once

#include "nvlsim/data/result/result.h"
#include "nvlsim/data/scenario/scenario.h"

namespace nvlsim {

void add_why(const Scenario& scenario, Result& result);

}  // namespace nvlsim
