#include "nvlsim/hardware/link/error_monitor.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace nvlsim {
namespace {

constexpr double kNegligibleChance = 1e-15;

/// A Poisson count with mean m reaches n with a chance below m^n / n!.
bool could_alarm(const LinkParameters& link, const LaneConditions& lanes, double added_ber, bool for_good) {
  double wrong_share = 0;
  for (const LaneCondition& lane : std::span(lanes).first(link.lanes)) {
    // A lane that stays dead is soon out of use.
    wrong_share += lane.signal == LaneSignal::Live ? lane.ber + added_ber : for_good ? 0 : kHighestBer;
  }
  const double mean = wrong_share * link.lane_rate_gbps * in_units(link.monitor.window, kNanosecond);
  const double errors = link.monitor.errors;
  return errors * std::log(mean) - std::lgamma(errors + 1) > std::log(kNegligibleChance);
}

}  // namespace

ErrorMonitor::ErrorMonitor(LinkEnd& end, const ChannelFaults& faults, double added_ber)
    : end_(end), monitor_(end.parameters().monitor) {
  for (std::size_t n = 0; n < faults.periods.size(); ++n) {
    const Time until = n + 1 < faults.periods.size() ? faults.periods[n + 1].from : kNever;
    if (!faults.directed.empty() ||
        could_alarm(end.parameters(), faults.periods[n].lanes, added_ber, until == kNever))
      doubtful_.emplace_back(faults.periods[n].from, until);
  }
}

void ErrorMonitor::start(Time workload_start) {
  start_ = workload_start;
  end_.post(start_, LinkEnd::Source::Monitor, [this](Time now) { look(now); });
}

void ErrorMonitor::look(Time now) {
  const PortCounts counts = end_.counts(now);
  const Count total = end_.parameters().replay.unit == RetryUnit::Codeword ? counts.fec_uncorrectable
                                                                           : counts.crc_flit_errors;
  const Count errors = total - std::exchange(counted_, total);
  if (is_in_window_) judge(errors, now);

  const Time doubt = is_alarmed_ ? now : next_doubt(now);
  if (doubt == kNever || ++windows_ > kMostWindows) return;
  const Time whole_windows = (doubt - now) / monitor_.window;
  is_in_window_ = whole_windows == 0;
  const Time next = now + std::max<Time>(1, whole_windows) * monitor_.window;
  if (next - start_ <= kLongestRun)
    end_.post(next, LinkEnd::Source::Monitor, [this](Time then) { look(then); });
}

void ErrorMonitor::judge(Count errors, Time now) {
  const bool was_alarmed = std::exchange(is_alarmed_, errors >= static_cast<Count>(monitor_.errors));
  if (!is_alarmed_) return;
  if (!was_alarmed) end_.announce_alarm(errors, now);
  if (monitor_.action == AlarmAction::Report || !kCarriesTraffic.has(end_.state())) return;
  end_.force(monitor_.action == AlarmAction::Recover ? LinkState::Recovery : LinkState::Fault,
             Trigger::ErrorRate, now);
}

Time ErrorMonitor::next_doubt(Time now) const {
  const auto next = std::ranges::upper_bound(doubtful_, now - start_, {}, &std::pair<Time, Time>::second);
  return next == doubtful_.end() ? kNever : std::max(now, start_ + next->first);
}

}  // namespace nvlsim
