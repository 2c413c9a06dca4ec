#include "nvlsim/hardware/traffic/operation_clock.h"

#include <algorithm>

namespace nvlsim {

void OperationClock::on_join(Time now, Time launch_time) {
  launch_time_ = launch_time;
  last_join_ = std::max(last_join_, now);
}

void OperationClock::on_sent(Time from, Time until) { sending_.emplace_back(from, until); }

void OperationClock::on_done(Time now) { last_done_ = std::max(last_done_, now); }

OperationClock::Span OperationClock::span() const {
  auto sending = sending_;
  std::ranges::sort(sending);
  Time early = 0;
  Time early_until = 0;
  for (const auto& [from, until] : sending) {
    const Time added = std::min(until, last_join_) - std::max(from, early_until);
    if (added <= 0) continue;
    early += added;
    early_until = std::min(until, last_join_);
  }
  const Time late = last_done_ - last_join_;
  // A pause between the two parts is left out, and the span lies on the longer one.
  return {(early > late ? early_until : last_join_) - early - launch_time_, launch_time_ + early + late};
}

}  // namespace nvlsim
