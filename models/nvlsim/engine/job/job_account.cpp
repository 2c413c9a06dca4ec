#include "nvlsim/engine/job/job_account.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace nvlsim {
namespace {

/// Times are whole picoseconds, so a step's end may be missed by this share of it.
constexpr double kStepRounding = 1e-5;

}  // namespace

void JobAccount::work(Time until, Time step_time, const std::string& cause) {
  const Time elapsed = until - std::exchange(now_, until);
  const double steps = step_time == kNever ? 0 : in_units(elapsed, step_time);
  open_steps_ += steps;
  open_time_ += elapsed;
  if (step_time != healthy_step_)
    open_slowness_ps_[cause] += static_cast<double>(elapsed) - steps * static_cast<double>(healthy_step_);
}

void JobAccount::pause(Time until, Loss kind, const std::string& cause) {
  losses_[{kind, cause}] += until - std::exchange(now_, until);
}

Time JobAccount::checkpoint_due(Time interval, Time step_time) const {
  if (interval == 0 || step_time == kNever) return kNever;
  const double by_then = open_steps_ + in_units(std::max<Time>(0, interval - open_time_), step_time);
  const double steps = std::max(1.0, std::ceil(by_then - kStepRounding));
  return later_by(now_, std::max(0.0, steps - open_steps_) * static_cast<double>(step_time));
}

double JobAccount::whole_open_steps() const { return std::floor(open_steps_ + kStepRounding); }

void JobAccount::keep_work() {
  kept_steps_ += std::llround(whole_open_steps());
  for (const auto& [cause, lost_ps] : std::exchange(open_slowness_ps_, {}))
    losses_[{Loss::RunningSlowly, cause}] += std::llround(lost_ps);
  open_steps_ = 0;
  open_time_ = 0;
}

void JobAccount::lose_work(const std::string& cause) {
  losses_[{Loss::LostWork, cause}] += std::exchange(open_time_, 0);
  open_slowness_ps_.clear();
  open_steps_ = 0;
}

void JobAccount::close(LongJobRecord& record) {
  losses_[{Loss::Unfinished, ""}] =
      std::llround(std::max(0.0, open_steps_ - whole_open_steps()) * static_cast<double>(healthy_step_));
  keep_work();
  record.steps = kept_steps_;
  record.healthy_step = healthy_step_;
  record.goodput = static_cast<double>(kept_steps_) * in_units(healthy_step_, now_);
  for (const auto& [what, time] : losses_) {
    if (time != 0) record.losses.push_back({what.first, what.second, time});
  }
  std::ranges::stable_sort(record.losses, std::greater(), &LongJobRecord::LostTime::time);
}

}  // namespace nvlsim
