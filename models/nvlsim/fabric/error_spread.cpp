#include "nvlsim/fabric/error_spread.h"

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
    mark.happened += random.binomial(mark.number - std::exchange(first, mark.number) - mark.happened, chance);
    for (const Run& run : runs_)
      row[run.slot] += run.first < mark.number && mark.number <= run.end ? mark.happened : 0;
  }
  return std::bit_cast<PortCounts>(row);
}

}  // namespace nvlsim
