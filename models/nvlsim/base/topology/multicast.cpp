#include "nvlsim/base/topology/multicast.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace nvlsim {
namespace {

bool is_on(const Route& route, LocalPort port) { return std::ranges::binary_search(route.ports, port); }

void keep_those_on(const Route& route, std::vector<LocalPort>& ports) {
  std::erase_if(ports, [&](LocalPort port) { return !is_on(route, port); });
}

}  // namespace

GroupLinks links_to_all(const Routes& routes, DeviceId source, std::size_t link_count,
                        std::span<const DeviceId> members) {
  std::vector<LocalPort> links(link_count);
  std::iota(links.begin(), links.end(), 0);
  const Route* last = nullptr;
  for (const DeviceId member : members) {
    const Route& route = routes.for_groups().from(source, member);
    if (member == source || std::exchange(last, &route) == &route) continue;
    keep_those_on(route, links);
    if (links.empty()) return {.unreachable = member};
  }
  return {.links = std::move(links)};
}

/// After a failure, routes may share only some of their ports. The next switch serves every member that it
/// reaches, so those take one copy between them, or it would be added twice.
Fork fork_at(const Routes& routes, DeviceId device, std::span<const DeviceId> members) {
  Fork fork;
  for (const DeviceId member : members) {
    const Route& route = routes.for_groups().from(device, member);
    fork.reaches_all &= !route.ports.empty();
    if (route.ports.empty()) continue;
    auto branch = std::ranges::find_if(fork.branches, [&](const Branch& other) {
      return std::ranges::any_of(other.ports, [&](LocalPort port) { return is_on(route, port); });
    });
    if (branch == fork.branches.end()) branch = fork.branches.insert(branch, {route.ports});
    keep_those_on(route, branch->ports);
    for (const LocalPort port : route.ports) branch->ports_to_any.set(port);
  }
  return fork;
}

}  // namespace nvlsim
