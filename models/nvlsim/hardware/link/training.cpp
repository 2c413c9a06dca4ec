#include "nvlsim/hardware/link/training.h"

#include <algorithm>
#include <utility>

namespace nvlsim {
namespace {

/// How often a message is sent before its state times out.
constexpr int kAnnouncements = 16;

}  // namespace

Training::Training(const LinkParameters& link, TrainingHost& host, PortCounts& counts)
    : link_(link), host_(host), counts_(counts), locked_(full_format(link)), partner_lanes_(locked_.lanes) {}

void Training::reset(Time now, LinkState state) {
  state_ = state;
  begin_state(now);
}

void Training::raise(Trigger trigger, Time now) {
  if (const std::optional<LinkState> to = next_state(link_.training.states, state_, trigger))
    enter(*to, trigger, now);
}

void Training::force(LinkState state, Trigger why, Time now) {
  if (state == state_ || (state == LinkState::Recovery && !kCarriesTraffic.has(state_))) return;
  if (state == LinkState::Off) {
    locked_ = full_format(link_);
    partner_lanes_ = locked_.lanes;
    bring_up_attempts_ = fruitless_recoveries_ = 0;
    counts_.recoveries_failed += std::exchange(recovering_, false) ? 1 : 0;
  }
  enter(state, why, now);
}

void Training::enter(LinkState to, Trigger trigger, Time now) {
  count_attempts(to);
  host_.on_change({now, std::exchange(state_, to), to, trigger});
  exhausted() ? raise(Trigger::Exhausted, now) : begin_state(now);
}

void Training::on_message(const TrainingMessage& message, Time now) {
  locked_.rate_step = std::max(locked_.rate_step, message.format.rate_step);
  using enum MessageKind;
  if (message.kind == Locked || message.kind == Ready || message.kind == Up)
    partner_lanes_ = message.locked_lanes;
  raise(trigger_of(message.kind), now);
}

void Training::schedule_replay_limit(Time at, bool fruitless) {
  replay_limit_due_ = at;
  limit_is_fruitless_ = fruitless;
}

void Training::on_timer(Time now) {
  if (now >= replay_limit_due_) {
    replay_limit_due_ = kNever;
    raise(Trigger::ReplayLimit, now);
  } else if (now >= work_done_) {
    const Trigger done = spec_of(state_).after_work;
    raise(done == Trigger::LanesLocked ? try_lock(now) : done, now);
  } else if (now >= limit_) {
    limit_ = resend_due_ = kNever;
    raise(Trigger::Timeout, now);
  } else {
    announce(now);
  }
}

LineFormat Training::transmit_format() const {
  const unsigned usable = std::min(locked_.width(), std::popcount(partner_lanes_));
  const bool narrowed = state_ == LinkState::SingleLane || state_ == LinkState::Widening;
  return {lowest_lanes(partner_lanes_, narrowed ? 1 : static_cast<int>(std::bit_floor(usable))),
          locked_.rate_step};
}

void Training::count_attempts(LinkState to) {
  using enum LinkState;
  if (to == Active) {
    counts_.recoveries_succeeded += std::exchange(recovering_, false) ? 1 : 0;
    bring_up_attempts_ = 0;
  } else if (to == Sleep || to == SingleLane) {
    ++counts_.low_power_entries;
  } else if (to == Detect || to == Fault) {
    counts_.recoveries_failed += std::exchange(recovering_, false) ? 1 : 0;
    ++bring_up_attempts_;
  } else if (to == Recovery) {
    if (!recovering_ && host_.made_progress() && !limit_is_fruitless_) fruitless_recoveries_ = 0;
    // One that is over the limit never starts: it is counted when the link goes down, in place of the last.
    if (++fruitless_recoveries_ <= link_.training.recovery_limit && recovering_) ++counts_.recoveries_failed;
    recovering_ = true;
  }
}

bool Training::exhausted() const {
  return (state_ == LinkState::Detect && bring_up_attempts_ > 1 + link_.training.retries) ||
         (state_ == LinkState::Recovery && fruitless_recoveries_ > link_.training.recovery_limit);
}

void Training::begin_state(Time now) {
  const StateSpec& spec = spec_of(state_);
  schedule_replay_limit(kNever, false);
  work_done_ = later_by(now, duration(spec.work));
  limit_ = later_by(now, duration(spec.limit));
  announce(now);
}

void Training::announce(Time now) {
  const StateSpec& spec = spec_of(state_);
  resend_due_ = spec.limit == Wait::None ? kNever : now + duration(spec.limit) / kAnnouncements;
  if (spec.announces != MessageKind::None) host_.send({spec.announces, locked_, locked_.lanes}, now);
}

Trigger Training::try_lock(Time now) {
  const LaneMask lanes = host_.lock(locked_.rate_step, now);
  const bool may_narrow = link_.on_lane_failure == LaneFailurePolicy::ReduceWidth;
  if (lanes == full_format(link_).lanes || (lanes != 0 && may_narrow)) {
    locked_.lanes = lanes;
    return Trigger::LanesLocked;
  }
  if (state_ == LinkState::Train && locked_.rate_step + 1 < link_.training.rate_steps) ++locked_.rate_step;
  return Trigger::LockFailed;
}

Time Training::duration(Wait wait) const {
  const TrainingParameters& times = link_.training;
  switch (wait) {
    case Wait::Detect: return times.detect_time;
    case Wait::DetectLimit: return times.detect_timeout;
    case Wait::Lock: return times.lock_time;
    case Wait::LockLimit: return times.lock_timeout;
    case Wait::Recovery: return times.recovery_time;
    case Wait::Wake: return link_.power.wake_time;
    case Wait::RecoveryLimit: return recovery_timeout(link_, locked_.rate_step);
    case Wait::None: break;
  }
  return kNever;
}

}  // namespace nvlsim
