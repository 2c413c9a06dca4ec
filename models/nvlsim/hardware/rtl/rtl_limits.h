// Which ports can be RTL, and in which runs.
#pragma once

#include <string>
#include <vector>

#include "nvlsim/data/scenario/scenario.h"

namespace nvlsim {

/// The ports of the places that --rtl names, ascending. Throws InputError.
std::vector<PortId> find_rtl_ports(const Topology& topology, const std::vector<std::string>& places);

/// Throws InputError, with the reason, if the scenario has RTL ports that it cannot have.
void check_rtl(const Scenario& scenario);

}  // namespace nvlsim
