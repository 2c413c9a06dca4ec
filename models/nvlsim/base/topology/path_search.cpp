#include "nvlsim/base/topology/path_search.h"

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>

namespace nvlsim {
namespace {

constexpr int kOutOfReach = std::numeric_limits<int>::max() / 2;

/// Appends to `queue` the devices that forward and that its own lead to, breadth first, and counts the hops.
void spread_out(const Topology& topology, std::vector<std::size_t>& queue, std::size_t next,
                std::vector<int>& hops) {
  for (; next < queue.size(); ++next) {
    for (const PortId port : topology.devices[queue[next]].ports) {
      const DeviceId far = topology.across(port);
      if (!topology.forwards(far) || topology[port].kind == LinkKind::Pcie || hops[index(far)] != kOutOfReach)
        continue;
      hops[index(far)] = hops[queue[next]] + 1;
      queue.push_back(index(far));
    }
  }
}

}  // namespace

/// Spines stand above leaves. Devices of one level stand in breadth-first order, which leaves each a way up
/// to the first. Dead links do not change the order, so packets on old routes cannot form a cycle with those
/// on new ones.
std::vector<int> heights_of(const Topology& topology) {
  const std::size_t endpoints = topology.endpoint_count();
  std::vector<std::size_t> by_level(endpoints);
  std::iota(by_level.begin(), by_level.end(), 0);
  std::vector<int> level(endpoints, 0);
  level.resize(topology.devices.size(), kOutOfReach);
  spread_out(topology, by_level, 0, level);

  std::vector<std::size_t> order;
  std::vector<int> depth(topology.devices.size(), kOutOfReach);
  std::ranges::reverse(by_level);
  for (const std::size_t device : by_level) {
    if (!topology.forwards(DeviceId(device)) || depth[device] != kOutOfReach) continue;
    depth[device] = 0;
    order.push_back(device);
    spread_out(topology, order, order.size() - 1, depth);
  }
  if (!topology.gpus_forward)
    std::ranges::stable_sort(order, std::greater<>(), [&](std::size_t device) { return level[device]; });
  std::vector<int> heights(topology.devices.size());
  for (std::size_t n = 0; n < order.size(); ++n) heights[order[n]] = static_cast<int>(order.size() - n);
  return heights;
}

PathSearch::PathSearch(const Topology& topology, const std::vector<PortId>& dead_ports, bool shortest)
    : shortest_(shortest),
      allowed_turns_(topology.vc_sets - 1),
      heights_(heights_of(topology)),
      above_(topology.devices.size()),
      below_(topology.devices.size()),
      attached_(topology.endpoint_count()),
      ways_to_last_hops_(topology.devices.size()) {
  for (std::size_t device = 0; device < heights_.size(); ++device) {
    if (heights_[device] > 0) from_the_top_.push_back(device);
  }
  std::ranges::sort(from_the_top_, std::greater<>(), [&](std::size_t device) { return heights_[device]; });
  std::vector<bool> dead(topology.ports.size());
  for (const PortId port : dead_ports) dead[index(port)] = dead[index(topology[port].peer)] = true;
  for (const Port& port : topology.ports) {
    if (dead[index(port.peer)] || port.kind == LinkKind::Pcie) continue;
    const std::size_t near = index(port.device);
    const std::size_t far = index(topology[port.peer].device);
    if (heights_[far] == 0) {
      add(attached_[far], near, port.local);
    } else {
      add(heights_[far] > heights_[near] ? above_[near] : below_[near], far, port.local);
    }
  }
}

const std::vector<PortSet>& PathSearch::towards(std::size_t target) {
  std::vector<std::size_t> last_hops;
  if (heights_[target] > 0) last_hops.push_back(target);
  for (const Bundle& bundle : attached_[target]) {
    if (heights_[bundle.device] > 0) last_hops.push_back(bundle.device);
  }
  // The GPUs of a rack hang on the same switches, so one search serves them all.
  if (last_hops != last_hops_) {
    last_hops_ = std::move(last_hops);
    search();
  }
  ways_ = ways_to_last_hops_;
  ways_[target].reset();
  for (const Bundle& bundle : attached_[target]) ways_[bundle.device] |= bundle.ports;
  return ways_;
}

void PathSearch::add(std::vector<Bundle>& bundles, std::size_t device, LocalPort port) {
  auto bundle = std::ranges::find(bundles, device, &Bundle::device);
  if (bundle == bundles.end()) bundle = bundles.insert(bundle, {device, {}});
  bundle->ports.set(port);
}

void PathSearch::search() {
  if (!shortest_ || (!search_shortest(false) && !search_shortest(true))) search_up_down();
  for (std::size_t endpoint = 0; endpoint < attached_.size(); ++endpoint) {
    if (heights_[endpoint] > 0) continue;
    for (const Bundle& bundle : above_[endpoint]) {
      if (hops_[bundle.device] != kOutOfReach) ways_to_last_hops_[endpoint] |= bundle.ports;
    }
  }
}

void PathSearch::start_over() {
  std::ranges::fill(ways_to_last_hops_, PortSet());
  hops_.assign(heights_.size(), kOutOfReach);
  for (const std::size_t at : last_hops_) hops_[at] = 0;
}

/// A device cannot tell whether a packet has begun to descend, so one that can descend always does.
void PathSearch::search_up_down() {
  start_over();
  std::for_each(from_the_top_.rbegin(), from_the_top_.rend(),
                [&](std::size_t at) { take_nearest(at, below_[at]); });
  for (const std::size_t at : from_the_top_) take_nearest(at, above_[at]);
}

void PathSearch::take_nearest(std::size_t at, const std::vector<Bundle>& candidates) {
  if (hops_[at] != kOutOfReach) return;
  for (const Bundle& bundle : candidates) hops_[at] = std::min(hops_[at], hops_[bundle.device] + 1);
  for (const Bundle& bundle : candidates) {
    if (hops_[bundle.device] + 1 == hops_[at]) ways_to_last_hops_[at] |= bundle.ports;
  }
}

void PathSearch::reach(std::size_t device, int hops, std::vector<std::size_t>& queue) {
  if (hops_[device] != kOutOfReach) return;
  hops_[device] = hops;
  queue.push_back(device);
}

/// Breadth first from the target. False if some path turns more often than there are channels for.
bool PathSearch::search_shortest(bool with_fewest_turns) {
  start_over();
  // The most turns that lie ahead of a packet at each device, if it came from below and if from above.
  std::vector<std::array<int, 2>> turns(heights_.size());
  int most = 0;
  std::vector<std::size_t> queue = last_hops_;
  for (std::size_t next = 0; next < queue.size(); ++next) {
    const std::size_t at = queue[next];
    std::vector<std::pair<std::array<int, 2>, const Bundle*>> ways;
    for (const bool climbs : {false, true}) {
      for (const Bundle& bundle : (climbs ? above_ : below_)[at]) {
        reach(bundle.device, hops_[at] + 1, queue);
        const int ahead = turns[bundle.device][climbs ? 0 : 1];
        if (hops_[bundle.device] + 1 == hops_[at]) ways.push_back({{ahead, ahead + int{climbs}}, &bundle});
      }
    }
    std::ranges::sort(ways);
    for (const auto& [ahead, bundle] : ways) {
      if (with_fewest_turns && ahead != ways.front().first) break;
      ways_to_last_hops_[at] |= bundle->ports;
      turns[at] = {std::max(turns[at][0], ahead[0]), std::max(turns[at][1], ahead[1])};
    }
    most = std::max(most, turns[at][0]);
  }
  if (most > allowed_turns_) return false;
  most_turns_ = std::max(most_turns_, most);
  return true;
}

}  // namespace nvlsim
