#pragma once

#include <vector>

#include "nvlsim/base/core/parameters.h"
#include "nvlsim/base/core/random.h"
#include "nvlsim/base/protocol/spray.h"
#include "nvlsim/base/protocol/transport.h"
#include "nvlsim/hardware/kernel/wayfinder.h"

namespace nvlsim {

struct SwitchConfig {
  SwitchParameters parameters;
  const MulticastGroups& groups;
  double link_flit_ps;
  int longest_packet_flits = kMaxPacketFlits;
  int virtual_channels = kVcs;
  /// Some outputs cannot void a packet that they have begun, and some inputs learn late that one is bad.
  bool waits_for_crc = false;
  DeviceId device;
  int endpoints;
  // For each port:
  std::vector<Gang> gangs;
  std::vector<bool> is_trunk;
  Random random;
  std::optional<RoutingConfig> routing;  // none under up*/down*
};

}  // namespace nvlsim
