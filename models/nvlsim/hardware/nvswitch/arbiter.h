// An arbiter sees masks and nothing of the kernel. <nvlsim/plugin.h> has its interface.
#pragma once

#include "nvlsim/base/core/policy_catalog.h"

namespace nvlsim {

/// Plug-ins add theirs for PortMask alone.
template <class Mask = PortMask>
PolicyCatalog<BasicArbiter<Mask>>& arbiters();

}  // namespace nvlsim
