#pragma once

#include "nvlsim/base/core/policy_catalog.h"

namespace nvlsim {

PolicyCatalog<TrafficPattern>& traffic_patterns();

}  // namespace nvlsim
