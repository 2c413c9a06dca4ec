#include "nvlsim/hardware/phy/lane_timeline.h"

#include <algorithm>

namespace nvlsim {

LaneMask live_lanes(const LaneConditions& conditions) {
  LaneMask live = 0;
  for (int lane = 0; lane < kMaxLanes; ++lane) {
    if (conditions[lane].signal == LaneSignal::Live) live |= static_cast<LaneMask>(1 << lane);
  }
  return live;
}

Time LaneTimeline::first_outage(LaneMask lanes, Time from, Time min_duration) const {
  Time since = kNever;
  for (std::size_t period = period_at(from); start_of(period) != kNever; ++period) {
    const bool out = (lanes & ~live_lanes(periods_[period].lanes)) != 0;
    since = out ? std::min(since, std::max(from, start_of(period))) : kNever;
    if (since + min_duration < start_of(period + 1)) return since + min_duration;
  }
  return kNever;
}

std::size_t LaneTimeline::period_at(Time time) const {
  const Time since_start = std::max(kBoot, time - workload_start_);
  return std::ranges::upper_bound(periods_, since_start, {}, &LanePeriod::from) - periods_.begin() - 1;
}

Time LaneTimeline::start_of(std::size_t period) const {
  if (period == 0) return 0;
  return period < periods_.size() ? later_by(workload_start_, periods_[period].from) : kNever;
}

}  // namespace nvlsim
