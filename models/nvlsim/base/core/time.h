#pragma once

#include <cmath>
#include <cstdint>
#include <limits>

namespace nvlsim {

/// An instant or a duration, in whole picoseconds. A double would lose picoseconds after 2.5 hours.
using Time = std::int64_t;

constexpr Time kNanosecond = 1000;
constexpr Time kMicrosecond = 1000 * kNanosecond;
constexpr Time kMillisecond = 1000 * kMicrosecond;
constexpr Time kSecond = 1000 * kMillisecond;
constexpr Time kHour = 3600 * kSecond;
constexpr Time kDay = 24 * kHour;

/// The longest that a trace or a parameter may name.
constexpr Time kLongestTime = 240 * kHour;
constexpr Time kLongestRun = 90 * kDay;
/// Later than any event, yet far enough from overflow that kLongestTime can be added to it.
constexpr Time kNever = 96 * kDay;
static_assert(kNever < std::numeric_limits<Time>::max() - kLongestTime);

/// For a delay of any length: at most kNever.
constexpr Time later_by(Time time, Time delay) {
  return time >= 0 && delay >= kNever - time ? kNever : time + delay;
}
inline Time later_by(Time time, double delay_ps) {
  return delay_ps >= static_cast<double>(kNever) ? kNever : later_by(time, Time{std::llround(delay_ps)});
}

/// As std::min of a list, which the compiler would turn into a loop.
template <class... Times>
constexpr Time earliest_of(Time first, Times... others) {
  ((first = others < first ? others : first), ...);
  return first;
}

constexpr double in_units(Time time, Time unit) {
  return static_cast<double>(time) / static_cast<double>(unit);
}

}  // namespace nvlsim
