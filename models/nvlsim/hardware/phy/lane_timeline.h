#pragma once

#include <vector>

#include "nvlsim/base/protocol/line_format.h"
#include "nvlsim/data/faults/channel_faults.h"

namespace nvlsim {

/// The condition of a channel's lanes at any time of the simulation.
class LaneTimeline {
 public:
  explicit LaneTimeline(std::vector<LanePeriod> periods) : periods_(std::move(periods)) {}

  /// Until this is known, the conditions are those at boot.
  void set_workload_start(Time start) { workload_start_ = start; }
  void set_periods(std::vector<LanePeriod> periods) { periods_ = std::move(periods); }
  Time workload_start() const { return workload_start_; }

  const LaneConditions& at(Time time) const { return periods_[period_at(time)].lanes; }
  const ProtocolFaults& protocol_faults_at(Time time) const {
    return periods_[period_at(time)].protocol_faults;
  }
  Time next_change_after(Time time) const { return start_of(period_at(time) + 1); }

  /// The first time, from `from` on, at which one of `lanes` has been without a signal for `min_duration`.
  Time first_outage(LaneMask lanes, Time from, Time min_duration) const;

 private:
  std::size_t period_at(Time time) const;
  Time start_of(std::size_t period) const;

  std::vector<LanePeriod> periods_;
  Time workload_start_ = kNever;
};

LaneMask live_lanes(const LaneConditions& conditions);

}  // namespace nvlsim
