// All that a step's time depends on, and what a step does in one such state.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "nvlsim/base/core/counters.h"
#include "nvlsim/base/protocol/line_format.h"
#include "nvlsim/data/scenario/scenario.h"

namespace nvlsim {

struct FabricState {
  /// One that faults have slowed.
  struct Direction {
    PortId sender;
    LaneMask lanes;
    std::uint8_t rate_step;
    bool crawls;  // so slowly that its packets are not worth following
    LaneConditions conditions;

    auto operator<=>(const Direction&) const = default;
  };

  // Each ascending, and a link by its lower port:
  std::vector<PortId> dead_links;
  std::vector<PortId> planned_without;
  std::vector<Direction> impaired;

  auto operator<=>(const FabricState&) const = default;

  /// Those that bring a fabric up in this state, and keep it there.
  std::vector<Fault> as_faults(const System& system) const;
};

/// For another process.
std::string pack(const FabricState& state);
FabricState unpack_state(std::string_view bytes);

/// What one port sends in one step.
struct PortTraffic {
  Count packets, data_bytes, raw_bytes, dataless_bytes, framing_bytes;
  Count credit_stall_ps, replay_stall_ps;
  Count rewinds, intact_markers, resent_flits;  // where packets have shown them
};

struct StepProfile {
  Time time = 0;
  Fidelity level = Fidelity::Flow;
  Count packets = 0;  // delivered
  double accepted_load = 0;
  std::string failure;  // empty if the step ends
  std::vector<PortTraffic> ports;
};

/// The profile lasts for the run, and states that come to the same share one.
using StepSource = std::function<const StepProfile&(const FabricState& state)>;

}  // namespace nvlsim
