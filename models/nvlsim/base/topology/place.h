// Places as users name them, counting from 0: gpu3, gpu3.link7, gpu3.link7.tx.lane1, switch2.port40,
// switch_tray4, node4, rack1, cpu0. A number may be `*`, or a list such as 0-3,8. `*` alone is everywhere.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "nvlsim/base/topology/topology.h"

namespace nvlsim {

struct Place {
  std::vector<PortId> ports;  // NVLink ports, ascending, at least one; a link may be there with both its ends
  bool rx = true;
  bool tx = true;
  std::optional<int> lane;  // below kMaxLanes: a topology does not know how wide its links are
};

/// A device, node, tray or rack gives all its NVLink ports. Throws InputError for a place that does not
/// exist.
Place find_place(const Topology& topology, std::string_view name);

/// Which of the units in `place` holds one of its devices: "node4" for "node*", "gpu3" for "gpu0-7" or "*".
std::string unit_of(const Device& device, std::string_view place);

}  // namespace nvlsim
