#pragma once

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

/// The longest time that an input may name.
constexpr Time kLongestTime = 240 * kHour;
/// Later than any event, yet far enough from overflow that a delay can be added to it.
constexpr Time kNever = std::numeric_limits<Time>::max() / 2;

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
