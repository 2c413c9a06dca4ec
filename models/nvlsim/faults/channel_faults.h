// What a fault schedule means for the lanes of one direction of one link.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <vector>

#include "nvlsim/core/ids.h"
#include "nvlsim/core/time.h"

namespace nvlsim {

/// Fault times count from the start of the workload; this one lies before training.
constexpr Time kBoot = -kNever;

enum class LaneSignal : std::uint8_t { Live, Dead, StuckAt0, StuckAt1 };

struct LaneCondition {
  double ber = 0;
  double burst = 0;  // the chance that a wrong symbol is followed by another
  LaneSignal signal = LaneSignal::Live;

  bool operator==(const LaneCondition&) const = default;
};
using LaneConditions = std::array<LaneCondition, kMaxLanes>;

/// The conditions from `from` until the next period.
struct LanePeriod {
  Time from;
  LaneConditions lanes;
};

/// How the board joins the two ends. Training has to find it out.
struct LaneWiring {
  bool reversed = false;
  std::array<bool, kMaxLanes> inverted{};
  std::array<int, kMaxLanes> skew_ui{};
  double max_rate_gbps = std::numeric_limits<double>::infinity();  // no lane locks above it
};

struct DirectedError {
  std::int64_t packet;    // 1 is the workload's first on this channel; resent packets count
  std::vector<int> bits;  // 0 is the first bit of its header
};

struct ChannelFaults {
  std::vector<LanePeriod> periods;  // ascending; the first is from kBoot
  LaneWiring wiring;
  std::vector<DirectedError> directed;
};

}  // namespace nvlsim
