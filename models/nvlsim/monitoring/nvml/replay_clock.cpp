#include "nvlsim/monitoring/nvml/replay_clock.h"

#include <algorithm>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"

namespace nvlsim::nvml {
namespace {

constexpr double kHighestSpeed = 1e6;

std::int64_t unix_time_us() {
  using namespace std::chrono;
  return duration_cast<microseconds>(system_clock::now().time_since_epoch()).count();
}

}  // namespace

ReplayClock::ReplayClock(const Host& host, std::string_view start, std::string_view pace)
    : host_(host),
      steps_(canonical(pace) == "step"),
      first_reading_(pace.empty() ? host.last_reading() : 0),
      epoch_us_(unix_time_us()) {
  if (!start.empty())
    first_reading_ = with_context("NVLSIM_AT", [&] { return host.reading_at(parse_time(start)); });
  if (pace.empty()) return;
  if (host.last_reading() == 0)
    throw InputError("NVLSIM_CLOCK needs a result with samples; run it again with --sample-every");
  if (steps_) return;
  speed_ = with_context("NVLSIM_CLOCK takes step or a speed", [&] { return parse_number(pace); });
  if (speed_ <= 0 || speed_ > kHighestSpeed)
    throw InputError("NVLSIM_CLOCK is {}; expected step, or a speed above 0 and up to {}", speed_,
                     kHighestSpeed);
}

void ReplayClock::hear(const Question& question) {
  if (!steps_ || asked_.insert(question).second) return;
  ++steps_taken_;
  asked_ = {question};
}

std::size_t ReplayClock::reading() const {
  if (speed_ == 0) return std::min(host_.last_reading(), first_reading_ + steps_taken_);
  const double passed_s = std::min(real_seconds() * speed_, in_units(kLongestRun, kSecond));
  return host_.reading_at(host_.times()[first_reading_] + static_cast<Time>(passed_s * kSecond));
}

std::int64_t ReplayClock::timestamp_us() {
  if (steps_) {
    const std::vector<Time>& times = host_.times();
    const auto steps_past_end = static_cast<std::int64_t>(first_reading_ + steps_taken_ - reading());
    return epoch_us_ + (times[reading()] - times[first_reading_]) / kMicrosecond +
           steps_past_end * std::max<Time>(1, times[1] / kMicrosecond);
  }
  const auto passed_us = static_cast<std::int64_t>(real_seconds() * (speed_ > 0 ? speed_ : 1) * 1e6);
  return last_timestamp_us_ = std::max(last_timestamp_us_ + 1, epoch_us_ + passed_us);
}

double ReplayClock::real_seconds() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - started_).count();
}

}  // namespace nvlsim::nvml
