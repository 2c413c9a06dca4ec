#include "nvlsim/engine/job/fabric_state.h"

#include "nvlsim/base/core/raw_bytes.h"

namespace nvlsim {

std::string pack(const FabricState& state) {
  std::string bytes;
  append_raw(bytes, state.dead_links);
  append_raw(bytes, state.planned_without);
  append_raw(bytes, state.impaired);
  return bytes;
}

FabricState unpack_state(std::string_view bytes) {
  FabricState state;
  take_raw(bytes, state.dead_links);
  take_raw(bytes, state.planned_without);
  take_raw(bytes, state.impaired);
  return state;
}

std::vector<Fault> FabricState::as_faults(const System& system) const {
  const Topology& topology = system.topology;
  std::vector<Fault> faults;
  faults.reserve(dead_links.size());
  for (const PortId link : dead_links) {
    faults.push_back({.kind = FaultKind::LinkDown,
                      .target = topology[link].name,
                      .channels = {link, topology[link].peer},
                      .at = kBoot});
  }
  for (const Direction& direction : impaired) {
    const LinkParameters& link = system.link(direction.sender);
    const auto add = [&](FaultKind kind, std::optional<int> lane, Time at) -> Fault& {
      return faults.emplace_back(Fault{.kind = kind,
                                       .target = topology[direction.sender].name + ".tx",
                                       .channels = {topology[direction.sender].peer},
                                       .lane = lane,
                                       .at = at});
    };
    if (direction.rate_step > 0)
      add(FaultKind::RateLimit, std::nullopt, kBoot).max_rate_gbps =
          lane_rate_gbps(link, {direction.lanes, direction.rate_step});
    for (int lane = 0; lane < link.lanes; ++lane) {
      const LaneCondition& condition = direction.conditions[lane];
      if ((direction.lanes >> lane & 1) == 0) {
        add(FaultKind::LaneDown, lane, kBoot);
      } else if (condition.ber > link.ber) {
        Fault& noise = add(FaultKind::Ber, lane, 0);
        noise.ber = condition.ber - link.ber;
        noise.burst = condition.burst;
      }
    }
  }
  return faults;
}

}  // namespace nvlsim
