// How a request to a group spreads: from its source by links that reach every member, and from each switch as
// one copy for each branch.
#pragma once

#include <bitset>
#include <optional>
#include <span>
#include <vector>

#include "nvlsim/base/topology/routes.h"

namespace nvlsim {

struct GroupLinks {
  std::vector<LocalPort> links;         // ascending
  std::optional<DeviceId> unreachable;  // if there are none: the member that the last of them did not reach
};

/// Of the `link_count` links of `source`, those from which every member can be reached.
GroupLinks links_to_all(const Routes& routes, DeviceId source, std::size_t link_count,
                        std::span<const DeviceId> members);

/// Members that share a way out of a switch, and so a copy.
struct Branch {
  std::vector<LocalPort> ports;  // that lead to all of them, ascending
  std::bitset<kMaxSwitchPorts> ports_to_any;

  /// The members beyond the trunk that a request came by have had it already.
  bool lies_beyond(LocalPort trunk) const { return ports_to_any[trunk]; }
};

struct Fork {
  std::vector<Branch> branches;
  bool reaches_all = true;
};

Fork fork_at(const Routes& routes, DeviceId device, std::span<const DeviceId> members);

/// Whether those forks bring each GPU exactly one copy. A switch knows only the trunk that a request came by,
/// which is enough in a tree, however fat, and not in a ring or a mesh.
bool copies_form_trees(const Topology& topology);

}  // namespace nvlsim
