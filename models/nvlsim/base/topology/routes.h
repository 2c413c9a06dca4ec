// Which ports lead where. Routes are a value: when links fail, the fabric manager computes new ones.
#pragma once

#include <cstdint>
#include <vector>

#include "nvlsim/base/topology/topology.h"

namespace nvlsim {

/// What a hop does to a packet's set of virtual channels. A trunk forces the second, set 1.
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
  /// Paths that avoid the links of `dead_ports`. Endpoints never forward, and use every port that leads to
  /// the target. Over trunks a packet climbs and then descends, and never climbs again, so no cycle of full
  /// buffers can form; a target that only such a detour would reach is out of reach. PCIe serves only the
  /// pairs that no NVLink or C2C path joins when every link is healthy.
  explicit Routes(const Topology& topology, const std::vector<PortId>& dead_ports = {});

  /// The way from any device towards an endpoint.
  const Route& from(DeviceId device, DeviceId target) const {
    return distinct_[chosen_[index(device) * endpoints_ + index(target)]];
  }

 private:
  std::size_t endpoints_;
  std::vector<Route> distinct_;
  std::vector<std::uint32_t> chosen_;  // by device, then by target
};

/// The NVLinks that two GPUs can use between them: the number in an NV# cell of `nvidia-smi topo -m`.
int nvlinks_between(const Topology& topology, const Routes& routes, int gpu, int other_gpu);

}  // namespace nvlsim
