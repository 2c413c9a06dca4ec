// Buffers and timeouts that follow from the rest. By default each is twice what its loop needs, so that no
// default throttles a healthy link, whatever its rate or length.
#pragma once

#include "nvlsim/base/core/parameters.h"
#include "nvlsim/base/topology/topology.h"

namespace nvlsim {

/// Fills in everything that is kAuto. Throws InputError for values that contradict each other.
void resolve_parameters(Parameters& parameters, const Topology& topology);

/// The parameters of a trunk or a C2C link, or the NVLink's own.
LinkParameters link_parameters(const Parameters& resolved, LinkKind kind);

}  // namespace nvlsim
