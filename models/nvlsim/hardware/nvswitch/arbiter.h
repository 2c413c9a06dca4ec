// An arbiter sees masks and nothing of the kernel. <nvlsim/plugin.h> has its interface.
#pragma once

#include "nvlsim/base/core/policy_catalog.h"

namespace nvlsim {

PolicyCatalog<Arbiter>& arbiters();

}  // namespace nvlsim
