#include "nvlsim/engine/probes/error_spread.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace nvlsim {

ErrorSpread::ErrorSpread(const PortCounts& totals) {
  const auto row = std::bit_cast<CountRow>(totals);
  for (std::size_t slot = 0; slot < row.size(); ++slot) {
    if (row[slot] == 0) continue;
    const bool goes_on = !runs_.empty() && count_slots()[runs_.back().slot].spec == count_slots()[slot].spec;
    const Count first = goes_on ? runs_.back().end : 0;
    runs_.push_back({slot, first, first + row[slot]});
    marks_.push_back({runs_.back().end});
  }
  std::ranges::sort(marks_, {}, &Mark::number);
}

PortCounts ErrorSpread::until(double share, Random& random) {
  const double chance = share >= 1 ? 1 : (share - share_) / (1 - share_);
  share_ = share;
  CountRow row{};
  Count first = 0;
  for (Mark& mark : marks_) {
    mark.happened +=
        draw_binomial(random, mark.number - std::exchange(first, mark.number) - mark.happened, chance);
    for (const Run& run : runs_)
      row[run.slot] += run.first < mark.number && mark.number <= run.end ? mark.happened : 0;
  }
  return std::bit_cast<PortCounts>(row);
}

std::vector<Count> spread_replays(Count replays, std::span<const ErrorStretch> stretches, Random& random) {
  const auto weight_of = [](const ErrorStretch& stretch) {
    return static_cast<double>(stretch.failures) * stretch.replay_chance;
  };
  double weight_left = 0;
  Count failures_left = 0;
  for (const ErrorStretch& stretch : stretches) {
    weight_left += weight_of(stretch);
    failures_left += stretch.failures;
  }
  std::vector<Count> so_far;
  Count left = replays;
  for (const ErrorStretch& stretch : stretches) {
    const double weight = weight_of(stretch);
    const Count drawn = weight > 0 ? draw_binomial(random, left, weight / std::max(weight, weight_left)) : 0;
    weight_left -= weight;
    failures_left -= stretch.failures;
    // Those that the later failures could not account for belong here.
    left -= std::min(stretch.failures, std::max(drawn, left - std::min(left, failures_left)));
    so_far.push_back(replays - left);
  }
  return so_far;
}

}  // namespace nvlsim
