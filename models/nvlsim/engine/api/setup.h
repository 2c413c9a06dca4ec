// From what the installed headers take to a Scenario. Everything here throws InputError.
#pragma once

#include "nvlsim/data/scenario/scenario.h"
#include "nvlsim/nvlsim.h"

namespace nvlsim {

/// All but the work and the level.
Scenario scenario_of(const RunSetup& setup);
/// These two leave only the level.
Scenario trace_scenario(const RunSetup& setup, const std::string& path);
Scenario collective_scenario(const RunSetup& setup, const std::string& collective, std::int64_t bytes);

/// The model counts in the kernel's units.
void require_picoseconds();

}  // namespace nvlsim
