#include "nvlsim/data/trace/coverage.h"

#include <fmt/core.h>

#include <algorithm>

#include "nvlsim/base/core/units.h"

namespace nvlsim {
namespace {

template <class Number>
double share_of_both(Number part, Number rest) {
  return part > 0 ? static_cast<double>(part) / (static_cast<double>(part) + static_cast<double>(rest)) : 0;
}

std::string time_in_brackets(const Coverage::Tally& tally) {
  const std::optional<Time> time = tally.recorded_time();
  return time && tally.count > 0 ? fmt::format(" ({})", readable_time(*time)) : "";
}

}  // namespace

void Coverage::Tally::add(const Tally& other) {
  count += other.count;
  untimed += other.untimed;
  timed += std::min(other.timed, kNever - timed);
  bytes += other.bytes;
}

double Coverage::left_out_share() const {
  const double by_time = modelled.untimed == 0 ? share_of_both(left_out.timed, modelled.timed) : 0;
  if (modelled.untimed + left_out.untimed == 0 && by_time > 0) return by_time;
  return std::max({by_time, share_of_both(left_out.count, modelled.count),
                   share_of_both(left_out.bytes, modelled.bytes)});
}

std::string Coverage::sentence() const {
  const std::string first = fmt::format("{} of {} communication {}{} modelled", modelled.count,
                                        modelled.count + left_out.count, unit, time_in_brackets(modelled));
  if (left_out.count == 0) return first + ", none left out";
  const double percent = 100 * left_out_share();
  return fmt::format("{}, {}{} left out: {} of the communication", first, left_out.count,
                     time_in_brackets(left_out), percent < 1 ? "under 1%" : fmt::format("{:.0f}%", percent));
}

}  // namespace nvlsim
