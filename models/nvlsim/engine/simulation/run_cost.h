// What a run will cost, roughly, before it is made.
#pragma once

#include <string>

#include "nvlsim/data/scenario/scenario.h"

namespace nvlsim {

/// Of payload alone: the protocol, whose flags may double them, is picked only as the job runs.
double expected_packets(const Scenario& scenario, const CollectiveWork& work);

/// That the run will take over a minute, and what would be quicker; empty if it will not.
std::string warning_of_long_run(const Scenario& scenario);

}  // namespace nvlsim
