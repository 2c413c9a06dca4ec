#include "nvlsim/faults/fault.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "nvlsim/core/units.h"

namespace nvlsim {
namespace {

constexpr double kHighestBer = 0.5;

bool covers(const Fault& fault, int lane) { return fault.lane.value_or(lane) == lane; }

void worsen(LaneCondition& lane, const Fault& fault) {
  if (fault.kind == FaultKind::Ber) {
    lane.ber = std::min(kHighestBer, lane.ber + fault.ber);
    lane.burst = std::max(lane.burst, fault.burst);
  } else if (fault.kind == FaultKind::LaneStuck) {
    lane.signal = fault.stuck_at_one ? LaneSignal::StuckAt1 : LaneSignal::StuckAt0;
  } else if (fault.kind == FaultKind::LaneDown || fault.kind == FaultKind::LinkDown) {
    lane.signal = LaneSignal::Dead;
  }
}

LanePeriod period_from(Time from, const std::vector<const Fault*>& faults, double healthy_ber) {
  LanePeriod period{.from = from};
  period.lanes.fill({.ber = healthy_ber});
  for (const Fault* fault : faults) {
    if (from < fault->at || from >= fault->until()) continue;
    for (int lane = 0; lane < kMaxLanes; ++lane) {
      if (covers(*fault, lane)) worsen(period.lanes[lane], *fault);
    }
  }
  return period;
}

void rewire(LaneWiring& wiring, const Fault& fault) {
  if (fault.kind == FaultKind::Reversal) wiring.reversed = true;
  if (fault.kind == FaultKind::RateLimit)
    wiring.max_rate_gbps = std::min(wiring.max_rate_gbps, fault.max_rate_gbps);
  for (int lane = 0; lane < kMaxLanes; ++lane) {
    if (!covers(fault, lane)) continue;
    wiring.inverted[lane] |= fault.kind == FaultKind::Polarity;
    wiring.skew_ui[lane] = std::max(wiring.skew_ui[lane], fault.skew_ui);
  }
}

}  // namespace

const std::vector<std::string>& fault_kind_names() {
  static const std::vector<std::string> names{"ber",  "lane_down", "lane_stuck", "link_down", "bit_flip",
                                              "skew", "polarity",  "reversal",   "rate_limit"};
  return names;
}

ChannelFaults channel_faults(const std::vector<Fault>& faults, PortId receiver, double healthy_ber) {
  ChannelFaults result;
  std::vector<const Fault*> own;
  std::set<Time> changes{kBoot};
  for (const Fault& fault : faults) {
    if (!std::ranges::binary_search(fault.channels, receiver)) continue;
    own.push_back(&fault);
    changes.insert({fault.at, fault.until()});
    rewire(result.wiring, fault);
    if (fault.kind == FaultKind::BitFlip) result.directed.push_back(fault.flip);
  }
  changes.erase(kNever);
  for (const Time from : changes) result.periods.push_back(period_from(from, own, healthy_ber));
  return result;
}

std::string describe(const Fault& fault) {
  std::string text = fault_kind_names()[index(fault.kind)];
  if (fault.kind == FaultKind::Ber) text += fmt::format(" {}", fault.ber);
  if (fault.burst > 0) text += fmt::format(", burst {}", fault.burst);
  if (fault.kind == FaultKind::LaneStuck) text += fmt::format(" at {:d}", fault.stuck_at_one);
  if (fault.kind == FaultKind::BitFlip)
    text += fmt::format(" of {} bits in packet {}", fault.flip.bits.size(), fault.flip.packet);
  if (fault.kind == FaultKind::Skew) text += fmt::format(" of {} bit times", fault.skew_ui);
  if (fault.kind == FaultKind::RateLimit) text += fmt::format(" of {} Gb/s", fault.max_rate_gbps);
  if (fault.duration != kNever) text += ", for " + readable_time(fault.duration);
  return text;
}

}  // namespace nvlsim
