// Which ports lead where. Routes are a value: when links fail, the fabric manager computes new ones.
//
// The devices that forward stand in a fixed order, so each link leads up or down. Paths that climb and then
// descend can form no cycle of full buffers. Up*/down* routes are all such. A shortest path may turn from
// down to up, and moves to the next set of virtual channels each time that it does.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "nvlsim/base/topology/topology.h"

namespace nvlsim {

/// What a hop does to a packet's set of virtual channels. Under up*/down*, a trunk forces the second, set 1.
enum class VcRule : std::uint8_t { Keep, Force1 };

/// Virtual channels are numbered set * 2 + is_response.
constexpr std::uint8_t apply(VcRule rule, std::uint8_t vc) {
  constexpr std::uint8_t kSetBit = 2;
  return rule == VcRule::Force1 ? vc | kSetBit : vc;
}

struct Route {
  std::vector<LocalPort> ports;  // equally good ways out, ascending; none if the target is out of reach
  VcRule vc_rule = VcRule::Keep;
};

class Routes {
 public:
  /// Paths that avoid the links of `dead_ports`. An endpoint that does not forward uses every port that leads
  /// to the target. Where the shortest paths to a target need more sets of channels than there are, those
  /// with the fewest turns are taken, and failing that up*/down*. PCIe serves only the pairs that no NVLink
  /// or C2C path joined when the job started, which was without the links of `absent_ports`.
  explicit Routes(const Topology& topology, const std::vector<PortId>& dead_ports = {},
                  const std::vector<PortId>& absent_ports = {});

  const std::vector<PortId>& dead_ports() const { return dead_ports_; }

  /// The way from any device towards an endpoint.
  const Route& from(DeviceId device, DeviceId target) const {
    return distinct_[chosen_[index(device) * endpoints_ + index(target)]];
  }

  /// Copies and sums need a tree, so they always go up*/down*.
  const Routes& for_groups() const { return up_down_ ? *up_down_ : *this; }

 private:
  Routes(const Topology& topology, const std::vector<PortId>& dead_ports,
         const std::vector<PortId>& absent_ports, bool shortest);

  std::vector<PortId> dead_ports_;
  std::shared_ptr<const Routes> up_down_;
  std::size_t endpoints_;
  std::vector<Route> distinct_;
  std::vector<std::uint32_t> chosen_;  // by device, then by target
};

/// The NVLinks that two GPUs can use between them: the number in an NV# cell of `nvidia-smi topo -m`.
int nvlinks_between(const Topology& topology, const Routes& routes, int gpu, int other_gpu);

}  // namespace nvlsim
