// What a fault schedule means for the lanes of one direction of one link.
#pragma once

#include <algorithm>
#include <array>
#include <compare>
#include <cstdint>
#include <limits>
#include <vector>

#include "nvlsim/base/core/ids.h"
#include "nvlsim/base/core/parameters.h"
#include "nvlsim/base/core/time.h"
#include "nvlsim/plugin.h"

namespace nvlsim {

/// Fault times count from the start of the workload; this one lies before training.
constexpr Time kBoot = -kNever;

constexpr double kHighestBer = 0.5;

enum class LaneSignal : std::uint8_t { Live, Dead, StuckAt0, StuckAt1 };

struct LaneCondition {
  double ber = 0;
  double burst = 0;  // the chance that a wrong symbol is followed by another
  LaneSignal signal = LaneSignal::Live;

  auto operator<=>(const LaneCondition&) const = default;
};
using LaneConditions = std::array<LaneCondition, kMaxLanes>;

inline ErrorProcess::Noise noise_of(const LaneCondition& lane, const LinkParameters& link) {
  // Scrambled data agrees with noise, or with a constant, half of the time.
  if (lane.signal != LaneSignal::Live) return {.ber = kHighestBer};
  return {lane.ber, lane.burst, link.pam4, link.precoding};
}

using LaneRates = std::array<double, kMaxLanes>;

/// `lanes` with further bit errors.
inline LaneConditions noisier(LaneConditions lanes, const LaneRates& bers) {
  for (int lane = 0; lane < kMaxLanes; ++lane)
    lanes[lane].ber = std::min(kHighestBer, lanes[lane].ber + bers[lane]);
  return lanes;
}

/// What goes wrong in one direction though no bit is damaged.
struct ProtocolFaults {
  bool never_locks = false;
  bool loses_acks = false;  // those that travel this way, and so answer the other direction
  bool loses_credits = false;
  bool poisons = false;
  bool stalls = false;

  bool operator==(const ProtocolFaults&) const = default;
};

/// The conditions from `from` until the next period.
struct LanePeriod {
  Time from;
  LaneConditions lanes;
  ProtocolFaults protocol_faults;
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
  LaneRates heat_bers{};  // what its margins add before there is any load
};

}  // namespace nvlsim
