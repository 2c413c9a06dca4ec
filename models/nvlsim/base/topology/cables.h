// What a wiring rule means, link by link.
#pragma once

#include <optional>
#include <vector>

#include "nvlsim/base/topology/blueprint.h"

namespace nvlsim {

struct CableEnd {
  DeviceKind kind;
  int device;               // the number in its name
  std::optional<int> port;  // none for the lowest that is free
};

struct Cable {
  CableEnd from;
  CableEnd to;
  LinkKind kind;
};

constexpr int most_ports(DeviceKind kind) { return is_endpoint(kind) ? kMaxEndpointPorts : kMaxSwitchPorts; }

/// Throws InputError.
std::vector<Cable> cables_of(const WireRule& rule, const Layout& layout);

}  // namespace nvlsim
