#include "nvlsim/base/topology/routes.h"

#include <algorithm>
#include <bitset>
#include <limits>
#include <numeric>
#include <unordered_map>
#include <utility>

namespace nvlsim {
namespace {

using PortMask = std::bitset<kMaxSwitchPorts>;
constexpr int kOutOfReach = std::numeric_limits<int>::max() / 2;

/// Appends to `queue` the switches that its devices lead to, breadth first, and counts the hops to each.
void spread_over_switches(const Topology& topology, std::vector<std::size_t>& queue, std::size_t next,
                          std::vector<int>& hops) {
  for (; next < queue.size(); ++next) {
    for (const PortId port : topology.devices[queue[next]].ports) {
      const DeviceId far = topology.across(port);
      if (is_endpoint(topology[far].kind) || hops[index(far)] != kOutOfReach) continue;
      hops[index(far)] = hops[queue[next]] + 1;
      queue.push_back(index(far));
    }
  }
}

/// The order that says which way a trunk leads "up". Spines stand above leaves. Switches of one level stand
/// in breadth-first order, which leaves each a way up to the first. Dead links do not change the order, so
/// packets still on old routes cannot form a cycle with packets on new ones.
std::vector<std::size_t> switches_from_the_top(const Topology& topology) {
  const std::size_t endpoints = topology.endpoint_count();
  std::vector<std::size_t> by_level(endpoints);
  std::iota(by_level.begin(), by_level.end(), 0);
  std::vector<int> level(endpoints, 0);
  level.resize(topology.devices.size(), kOutOfReach);
  spread_over_switches(topology, by_level, 0, level);

  std::vector<std::size_t> order;
  std::vector<int> depth(topology.devices.size(), kOutOfReach);
  for (std::size_t i = by_level.size(); i-- > endpoints;) {
    if (depth[by_level[i]] != kOutOfReach) continue;
    depth[by_level[i]] = 0;
    order.push_back(by_level[i]);
    spread_over_switches(topology, order, order.size() - 1, depth);
  }
  std::ranges::stable_sort(order, std::greater<>(), [&](std::size_t device) { return level[device]; });
  return order;
}

/// Up*/down* routing over the live links, for one target at a time.
class UpDownSearch {
 public:
  UpDownSearch(const Topology& topology, const std::vector<PortId>& dead_ports)
      : endpoints_(topology.endpoint_count()),
        switches_(switches_from_the_top(topology)),
        above_(topology.devices.size()),
        below_(topology.devices.size()),
        attached_(endpoints_),
        ways_to_last_hops_(topology.devices.size()) {
    std::vector<bool> dead(topology.ports.size());
    for (const PortId port : dead_ports) dead[index(port)] = dead[index(topology[port].peer)] = true;
    std::vector<std::size_t> height(topology.devices.size(), 0);
    for (std::size_t i = 0; i < switches_.size(); ++i) height[switches_[i]] = switches_.size() - i;

    for (const Port& port : topology.ports) {
      if (dead[index(port.peer)]) continue;
      const std::size_t near = index(port.device);
      const std::size_t far = index(topology[port.peer].device);
      if (far < endpoints_) {
        add(attached_[far], near, port.local);
      } else {
        add(height[far] > height[near] ? above_[near] : below_[near], far, port.local);
      }
    }
  }

  /// Each device's ways out towards `target`.
  const std::vector<PortMask>& towards(std::size_t target) {
    std::vector<std::size_t> last_hops;
    for (const Bundle& bundle : attached_[target]) {
      if (bundle.device >= endpoints_) last_hops.push_back(bundle.device);
    }
    // The GPUs of a rack hang on the same switches, so one search serves them all.
    if (last_hops != last_hops_) search_from(std::move(last_hops));
    ways_ = ways_to_last_hops_;
    ways_[target].reset();
    for (const Bundle& bundle : attached_[target]) ways_[bundle.device] |= bundle.ports;
    return ways_;
  }

 private:
  /// Parallel links between two devices.
  struct Bundle {
    std::size_t device;
    PortMask ports;
  };

  static void add(std::vector<Bundle>& bundles, std::size_t device, LocalPort port) {
    auto bundle = std::ranges::find(bundles, device, &Bundle::device);
    if (bundle == bundles.end()) bundle = bundles.insert(bundle, {device, {}});
    bundle->ports.set(port);
  }

  void search_from(std::vector<std::size_t> last_hops) {
    last_hops_ = std::move(last_hops);
    std::ranges::fill(ways_to_last_hops_, PortMask());
    if (last_hops_.empty()) return;
    hops_.assign(above_.size(), kOutOfReach);
    for (const std::size_t at : last_hops_) hops_[at] = 1;
    // A switch cannot tell whether a packet has begun to descend, so one that can descend always does.
    std::for_each(switches_.rbegin(), switches_.rend(),
                  [&](std::size_t at) { take_shortest(at, below_[at]); });
    for (const std::size_t at : switches_) take_shortest(at, above_[at]);

    for (std::size_t endpoint = 0; endpoint < endpoints_; ++endpoint) {
      for (const Bundle& bundle : above_[endpoint]) {
        if (hops_[bundle.device] != kOutOfReach) ways_to_last_hops_[endpoint] |= bundle.ports;
      }
    }
  }

  void take_shortest(std::size_t at, const std::vector<Bundle>& candidates) {
    if (hops_[at] != kOutOfReach) return;
    for (const Bundle& bundle : candidates) hops_[at] = std::min(hops_[at], hops_[bundle.device] + 1);
    for (const Bundle& bundle : candidates) {
      if (hops_[bundle.device] + 1 == hops_[at]) ways_to_last_hops_[at] |= bundle.ports;
    }
  }

  std::size_t endpoints_;
  std::vector<std::size_t> switches_;
  std::vector<std::vector<Bundle>> above_;     // by device: its ports to higher switches
  std::vector<std::vector<Bundle>> below_;     // by device: its ports to lower switches
  std::vector<std::vector<Bundle>> attached_;  // by endpoint: its neighbours' ports to it
  std::vector<std::size_t> last_hops_;         // the switches that the last target hangs on
  std::vector<PortMask> ways_to_last_hops_;
  std::vector<int> hops_;
  std::vector<PortMask> ways_;
};

std::vector<PortMask> ports_of_kind(const Topology& topology, LinkKind kind) {
  std::vector<PortMask> masks(topology.devices.size());
  for (const Port& port : topology.ports) masks[index(port.device)][port.local] = port.kind == kind;
  return masks;
}

Route route_over(const PortMask& ways, VcRule vc_rule) {
  Route route{.vc_rule = vc_rule};
  for (std::size_t port = 0; port < ways.size(); ++port) {
    if (ways[port]) route.ports.push_back(static_cast<LocalPort>(port));
  }
  return route;
}

}  // namespace

Routes::Routes(const Topology& topology, const std::vector<PortId>& dead_ports)
    : endpoints_(topology.endpoint_count()), chosen_(topology.devices.size() * endpoints_) {
  const std::vector<PortMask> trunks = ports_of_kind(topology, LinkKind::Trunk);
  const std::vector<PortMask> pcie = ports_of_kind(topology, LinkKind::Pcie);
  UpDownSearch live(topology, dead_ports);
  std::optional<UpDownSearch> healthy;
  if (topology.count(DeviceKind::PcieSwitch) > 0) healthy.emplace(topology, std::vector<PortId>());

  std::unordered_map<PortMask, std::uint32_t> keeping;
  std::unordered_map<PortMask, std::uint32_t> forcing;
  std::vector<PortMask> last_ways(topology.devices.size());
  for (std::size_t target = 0; target < endpoints_; ++target) {
    const std::vector<PortMask>& live_ways = live.towards(target);
    const std::vector<PortMask>& healthy_ways = healthy ? healthy->towards(target) : live_ways;
    for (std::size_t device = 0; device < topology.devices.size(); ++device) {
      PortMask ways = live_ways[device];
      if ((healthy_ways[device] & ~pcie[device]).any()) ways &= ~pcie[device];
      std::uint32_t* const chosen = &chosen_[device * endpoints_ + target];
      // Most devices reach neighbouring targets alike, and then no look-up is needed.
      if (std::exchange(last_ways[device], ways) == ways && target > 0) {
        *chosen = chosen[-1];
        continue;
      }
      const bool onto_trunk = (ways & trunks[device]).any();
      const auto [known, is_new] = (onto_trunk ? forcing : keeping).try_emplace(ways, distinct_.size());
      if (is_new) distinct_.push_back(route_over(ways, onto_trunk ? VcRule::Force1 : VcRule::Keep));
      *chosen = known->second;
    }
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
