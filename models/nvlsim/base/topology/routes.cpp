#include "nvlsim/base/topology/routes.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "nvlsim/base/topology/path_search.h"

namespace nvlsim {
namespace {

std::vector<PortSet> ports_of_kind(const Topology& topology, LinkKind kind) {
  std::vector<PortSet> masks(topology.devices.size());
  for (const Port& port : topology.ports) masks[index(port.device)][port.local] = port.kind == kind;
  return masks;
}

Route route_over(const PortSet& ways, VcRule vc_rule) {
  Route route{.vc_rule = vc_rule};
  for (std::size_t port = 0; port < ways.size(); ++port) {
    if (ways[port]) route.ports.push_back(static_cast<LocalPort>(port));
  }
  return route;
}

/// The one PCIe switch has a link to every endpoint.
void add_pcie(const Topology& topology, DeviceId target, const std::vector<PortSet>& starting_ways,
              std::vector<PortSet>& ways) {
  for (const PortId id : topology.devices.back().ports) {
    const Port& endpoint = topology[topology[id].peer];
    if (endpoint.device == target) {
      ways.back().set(topology[id].local);
    } else if (starting_ways[index(endpoint.device)].none()) {
      ways[index(endpoint.device)].reset().set(endpoint.local);
    }
  }
}

}  // namespace

Routes::Routes(const Topology& topology, const std::vector<PortId>& dead_ports,
               const std::vector<PortId>& absent_ports)
    : Routes(topology, dead_ports, absent_ports, topology.takes_shortest_paths) {
  if (topology.takes_shortest_paths && !topology.gpus_forward)
    up_down_ = std::make_shared<const Routes>(Routes(topology, dead_ports, absent_ports, false));
}

Routes::Routes(const Topology& topology, const std::vector<PortId>& dead_ports,
               const std::vector<PortId>& absent_ports, bool shortest)
    : dead_ports_(dead_ports),
      endpoints_(topology.endpoint_count()),
      chosen_(topology.devices.size() * endpoints_) {
  const std::vector<PortSet> trunks = ports_of_kind(topology, LinkKind::Trunk);
  const bool trunks_force = !shortest && topology.vc_sets > 1;
  PathSearch live(topology, dead_ports, shortest);
  std::optional<PathSearch> at_start;
  if (topology.count(DeviceKind::PcieSwitch) > 0) at_start.emplace(topology, absent_ports, shortest);

  std::unordered_map<PortSet, std::uint32_t> keeping;
  std::unordered_map<PortSet, std::uint32_t> forcing;
  std::vector<PortSet> last_ways(topology.devices.size());
  for (std::size_t target = 0; target < endpoints_; ++target) {
    std::vector<PortSet> all_ways = live.towards(target);
    if (at_start) add_pcie(topology, DeviceId(target), at_start->towards(target), all_ways);
    for (std::size_t device = 0; device < topology.devices.size(); ++device) {
      const PortSet& ways = all_ways[device];
      std::uint32_t* const chosen = &chosen_[device * endpoints_ + target];
      // Most devices reach neighbouring targets alike, and then no look-up is needed.
      if (target > 0 && last_ways[device] == ways) {
        *chosen = chosen[-1];
        continue;
      }
      const bool forces = trunks_force && (ways & trunks[device]).any();
      const auto [known, is_new] = (forces ? forcing : keeping).try_emplace(ways, distinct_.size());
      if (is_new) distinct_.push_back(route_over(ways, forces ? VcRule::Force1 : VcRule::Keep));
      *chosen = known->second;
    }
    last_ways = std::move(all_ways);
  }
}

int nvlinks_between(const Topology& topology, const Routes& routes, int gpu, int other_gpu) {
  const auto outwards = [&](int from, int to) {
    const auto is_an_nvlink = [&](LocalPort port) {
      return is_nvlink(topology[topology.devices[from].ports[port]].kind);
    };
    return std::ranges::count_if(routes.from(DeviceId(from), DeviceId(to)).ports, is_an_nvlink);
  };
  return static_cast<int>(std::min(outwards(gpu, other_gpu), outwards(other_gpu, gpu)));
}

}  // namespace nvlsim
