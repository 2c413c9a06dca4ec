// The search behind Routes: for one target at a time, over the live NVLink and C2C links.
#pragma once

#include <bitset>
#include <vector>

#include "nvlsim/base/topology/topology.h"

namespace nvlsim {

using PortSet = std::bitset<kMaxSwitchPorts>;

/// By device. One that does not forward has 0, and no two others have the same.
std::vector<int> heights_of(const Topology& topology);

class PathSearch {
 public:
  PathSearch(const Topology& topology, const std::vector<PortId>& dead_ports, bool shortest);

  /// Each device's ways out towards `target`.
  const std::vector<PortSet>& towards(std::size_t target);
  /// The most that any of those paths so far has turned from down to up.
  int most_turns() const { return most_turns_; }

 private:
  /// Parallel links between two devices.
  struct Bundle {
    std::size_t device;
    PortSet ports;
  };

  static void add(std::vector<Bundle>& bundles, std::size_t device, LocalPort port);
  void search();
  void search_up_down();
  void take_nearest(std::size_t at, const std::vector<Bundle>& candidates);
  void reach(std::size_t device, int hops, std::vector<std::size_t>& queue);
  bool search_shortest(bool with_fewest_turns);
  void start_over();

  bool shortest_;
  int allowed_turns_;
  std::vector<int> heights_;
  std::vector<std::size_t> from_the_top_;  // the devices that forward
  // By device, its ports to those of them that stand higher and lower:
  std::vector<std::vector<Bundle>> above_;
  std::vector<std::vector<Bundle>> below_;
  std::vector<std::vector<Bundle>>
      attached_;                        // by endpoint that does not forward: its neighbours' ports to it
  std::vector<std::size_t> last_hops_;  // those that the last target hangs on, or that target
  std::vector<PortSet> ways_to_last_hops_;
  std::vector<int> hops_;
  std::vector<PortSet> ways_;
  int most_turns_ = 0;
};

}  // namespace nvlsim
