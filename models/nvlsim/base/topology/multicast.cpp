#include "nvlsim/base/topology/multicast.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <utility>

namespace nvlsim {
namespace {

bool is_on(const Route& route, LocalPort port) { return std::ranges::binary_search(route.ports, port); }

void keep_those_on(const Route& route, std::vector<LocalPort>& ports) {
  std::erase_if(ports, [&](LocalPort port) { return !is_on(route, port); });
}

/// Follows a request to all GPUs over each trunk that it may take.
class CopyTracer {
 public:
  explicit CopyTracer(const Topology& topology) : topology_(topology), routes_(topology) {
    // GPUs on the same switches fare alike, so one stands for all.
    std::map<std::set<DeviceId>, DeviceId> by_neighbours;
    for (int gpu = 0; gpu < topology.gpu_count(); ++gpu) {
      std::set<DeviceId> switches;
      for (const PortId port : topology.devices[gpu].ports) {
        if (topology[topology.across(port)].kind == DeviceKind::NvSwitch)
          switches.insert(topology.across(port));
      }
      first_switches_.insert(switches.begin(), switches.end());
      if (by_neighbours.emplace(switches, static_cast<DeviceId>(gpu)).second)
        gpus_.push_back(static_cast<DeviceId>(gpu));
    }
  }

  bool finds_trees() {
    return std::ranges::all_of(first_switches_,
                               [&](DeviceId device) { return spreads_from(device, std::nullopt); });
  }

 private:
  std::vector<Branch> branches_at(DeviceId device, std::optional<LocalPort> trunk) const {
    std::vector<Branch> branches = fork_at(routes_, device, gpus_).branches;
    if (trunk) std::erase_if(branches, [&](const Branch& branch) { return branch.lies_beyond(*trunk); });
    return branches;
  }

  std::vector<DeviceId> served_by(DeviceId device, std::span<const Branch> branches) const {
    std::vector<DeviceId> served;
    std::ranges::copy_if(gpus_, std::back_inserter(served), [&](DeviceId gpu) {
      const Route& route = routes_.for_groups().from(device, gpu);
      return std::ranges::any_of(branches,
                                 [&](const Branch& branch) { return is_on(route, branch.ports[0]); });
    });
    return served;
  }

  /// Each next switch has to serve just the GPUs that its copy is meant for.
  // NOLINTNEXTLINE(misc-no-recursion): it passes each pair of switches once.
  bool spreads_from(DeviceId device, std::optional<LocalPort> trunk) {
    for (const Branch& branch : branches_at(device, trunk)) {
      for (const LocalPort exit : branch.ports) {
        const Port& entry = topology_[topology_[topology_[device].ports[exit]].peer];
        if (entry.kind != LinkKind::Trunk || !crossed_.emplace(device, entry.device).second) continue;
        if (served_by(device, {&branch, 1}) !=
                served_by(entry.device, branches_at(entry.device, entry.local)) ||
            !spreads_from(entry.device, entry.local))
          return false;
      }
    }
    return true;
  }

  const Topology& topology_;
  Routes routes_;
  std::vector<DeviceId> gpus_;
  std::set<DeviceId> first_switches_;
  std::set<std::pair<DeviceId, DeviceId>> crossed_;
};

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

bool copies_form_trees(const Topology& topology) {
  return !topology.gpus_forward &&
         (topology.count(LinkKind::Trunk) == 0 || CopyTracer(topology).finds_trees());
}

}  // namespace nvlsim
