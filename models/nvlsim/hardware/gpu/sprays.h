#pragma once

#include "nvlsim/base/core/policy_catalog.h"

namespace nvlsim {

PolicyCatalog<Spray>& sprays();

}  // namespace nvlsim
