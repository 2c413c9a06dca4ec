#include "nvlsim/hardware/traffic/latency_histogram.h"

#include <utility>

namespace nvlsim {

std::vector<LatencyHistogram::Bin> LatencyHistogram::bins() const {
  std::vector<Bin> filled;
  for (std::size_t position = 0; position < bins_.size(); ++position) {
    if (bins_[position] > 0) filled.push_back({middle_of(position), bins_[position]});
  }
  return filled;
}

std::optional<Latency> LatencyHistogram::summary() const {
  if (count_ == 0) return std::nullopt;
  return Latency{in_units(static_cast<Time>(sum_ / count_), kNanosecond), quantile_ns(0.5), quantile_ns(0.99),
                 quantile_ns(0.999)};
}

double LatencyHistogram::quantile_ns(double share) const {
  Count seen = 0;
  for (std::size_t position = 0; position < bins_.size(); ++position) {
    seen += bins_[position];
    if (static_cast<double>(seen) >= share * static_cast<double>(count_))
      return in_units(middle_of(position), kNanosecond);
  }
  return 0;
}

Time LatencyHistogram::middle_of(std::size_t position) const {
  const std::size_t bin = first_bin_ + position;
  return (static_cast<Time>(2 * (bin % (std::size_t{1} << mantissa_bits_)) + 1) << (bin >> mantissa_bits_)) /
         2;
}

void LatencyHistogram::make_room_for(std::size_t bin) {
  if (bins_.empty()) first_bin_ = bin;
  if (bin < first_bin_) bins_.insert(bins_.begin(), std::exchange(first_bin_, bin) - bin, 0);
  bins_.resize(std::max(bins_.size(), bin - first_bin_ + 1));
}

}  // namespace nvlsim
