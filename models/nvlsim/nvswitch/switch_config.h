#pragma once

#include <vector>

#include "nvlsim/core/parameters.h"
#include "nvlsim/core/random.h"
#include "nvlsim/protocol/spray.h"
#include "nvlsim/protocol/transport.h"

namespace nvlsim {

struct SwitchConfig {
  SwitchParameters parameters;
  const MulticastGroups& groups;
  double link_flit_ps;
  DeviceId device;
  int endpoints;
  // For each port:
  std::vector<Gang> gangs;
  std::vector<bool> is_trunk;
  Random random;
};

}  // namespace nvlsim
