#include "nvlsim/base/topology/rings.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "nvlsim/base/core/number_list.h"

namespace nvlsim {
namespace {

using Ring = std::vector<int>;
using LinkCounts = std::vector<std::vector<int>>;  // by position, from and to

constexpr int kSearchSteps = 1'000'000;
/// The searches recurse once for each hop of each ring.
constexpr int kMostHops = 4096;

/// Lays ring after ring over the links that are left, and backtracks through them all.
class RingPacker {
 public:
  RingPacker(LinkCounts links, int most_rings)
      : left_(std::move(links)), size_(static_cast<int>(left_.size())), most_rings_(most_rings) {}

  std::vector<Ring> pack() && {
    begin_ring();
    return std::move(best_);
  }

 private:
  bool finished() const { return steps_ > kSearchSteps || std::ssize(best_) >= most_rings_; }

  void begin_ring() {
    if (laid_.size() > best_.size()) best_ = laid_;
    Ring ring{0};
    std::vector<bool> visited(size_);
    visited[0] = true;
    extend(ring, visited);
  }

  void extend(Ring& ring, std::vector<bool>& visited) {
    steps_ += size_;
    std::vector<int>& left = left_[ring.back()];
    if (std::ssize(ring) == size_) {
      if (left[0] == 0) return;
      --left[0];
      laid_.push_back(ring);
      begin_ring();
      laid_.pop_back();
      ++left[0];
      return;
    }
    for (const int next : widest_first(left, visited)) {
      if (finished()) return;
      --left[next];
      visited[next] = true;
      ring.push_back(next);
      extend(ring, visited);
      ring.pop_back();
      visited[next] = false;
      ++left[next];
    }
  }

  /// Drawing on the widest bundle first keeps the most choices open for later rings.
  static std::vector<int> widest_first(const std::vector<int>& left, const std::vector<bool>& visited) {
    std::vector<int> candidates;
    for (int next = 0; next < std::ssize(left); ++next) {
      if (!visited[next] && left[next] > 0) candidates.push_back(next);
    }
    std::ranges::sort(candidates, {}, [&](int next) { return std::pair(-left[next], next); });
    return candidates;
  }

  LinkCounts left_;
  int size_;
  int most_rings_;
  int steps_ = 0;
  std::vector<Ring> laid_;
  std::vector<Ring> best_;
};

/// Branch and bound for the one ring with the fewest hops that no NVLink serves.
class GapMinimiser {
 public:
  explicit GapMinimiser(const LinkCounts& links)
      : links_(links), ring_(first_numbers(static_cast<int>(links.size()))) {}

  Ring search() && {
    extend(1, 0);
    return std::move(best_);
  }

 private:
  int gap(int from, int to) const { return links_[from][to] == 0 ? 1 : 0; }

  void extend(std::size_t placed, int gaps) {
    const int last = ring_[placed - 1];
    if (placed == ring_.size() && gaps + gap(last, 0) < fewest_gaps_) {
      fewest_gaps_ = gaps + gap(last, 0);
      best_ = ring_;
    }
    for (const int cost : {0, 1}) {
      for (std::size_t i = placed; i < ring_.size() && gaps + cost < fewest_gaps_; ++i) {
        if (!best_.empty() && ++steps_ > kSearchSteps) return;
        if (gap(last, ring_[i]) != cost) continue;
        std::swap(ring_[placed], ring_[i]);
        extend(placed + 1, gaps + cost);
        std::swap(ring_[placed], ring_[i]);
      }
    }
  }

  const LinkCounts& links_;
  Ring ring_;
  Ring best_;
  int fewest_gaps_ = kMostHops;
  int steps_ = 0;
};

/// Packets spray over parallel links anyway, so twelve copies of a ring do no more than one.
std::vector<Ring> in_lowest_terms(const std::vector<Ring>& rings) {
  std::map<Ring, int> copies;
  for (const Ring& ring : rings) ++copies[ring];
  int divisor = 0;
  for (const auto& [ring, count] : copies) divisor = std::gcd(divisor, count);
  std::vector<Ring> reduced;
  for (const auto& [ring, count] : copies) reduced.insert(reduced.end(), count / divisor, ring);
  return reduced;
}

bool has_direct_link(const Topology& topology, int gpu) {
  return std::ranges::any_of(topology.devices[gpu].ports, [&](PortId port) {
    return topology[topology.across(port)].kind == DeviceKind::Gpu;
  });
}

/// A ring avoids such hops, as they take links from others.
bool passes_a_gpu(const Topology& topology, const Routes& routes, int from, int to) {
  return std::ranges::any_of(routes.from(DeviceId(from), DeviceId(to)).ports, [&](LocalPort port) {
    const DeviceId next = topology.across(topology.devices[from].ports[port]);
    return topology[next].kind == DeviceKind::Gpu && next != DeviceId(to);
  });
}

}  // namespace

std::vector<std::vector<int>> find_rings(const Topology& topology, const Routes& routes,
                                         const std::vector<int>& gpus) {
  const auto size = static_cast<int>(gpus.size());
  const bool direct = std::ranges::any_of(gpus, [&](int gpu) { return has_direct_link(topology, gpu); });
  if (size <= 2 || (!direct && topology.count(DeviceKind::PcieSwitch) == 0)) return {first_numbers(size)};

  LinkCounts links(size, std::vector<int>(size));
  int most_rings = direct ? kMostHops / size : 1;
  for (int from = 0; from < size; ++from) {
    for (int to = 0; to < size; ++to)
      links[from][to] = passes_a_gpu(topology, routes, gpus[from], gpus[to])
                            ? 0
                            : nvlinks_between(topology, routes, gpus[from], gpus[to]);
    const auto ports = static_cast<int>(topology.devices[gpus[from]].ports.size());
    most_rings = std::min({most_rings, ports, std::reduce(links[from].begin(), links[from].end())});
  }
  const std::vector<Ring> rings = RingPacker(links, most_rings).pack();
  return rings.empty() ? std::vector<Ring>{GapMinimiser(links).search()} : in_lowest_terms(rings);
}

}  // namespace nvlsim
