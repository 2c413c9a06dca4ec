#pragma once

#include <algorithm>
#include <bit>
#include <vector>

#include "nvlsim/base/core/slot_clock.h"
#include "nvlsim/data/result/result.h"

namespace nvlsim {

/// Keeps the leading bits of each latency, in bounded memory.
class LatencyHistogram {
 public:
  struct Bin {
    Time latency;
    Count packets;
  };

  explicit LatencyHistogram(int mantissa_bits = 10) : mantissa_bits_(mantissa_bits) {}

  void add(Time latency, Count packets = 1) {
    const auto value = static_cast<std::uint64_t>(latency);
    const int shift = std::max(0, static_cast<int>(std::bit_width(value)) - mantissa_bits_);
    const std::size_t bin = (static_cast<std::size_t>(shift) << mantissa_bits_) + (value >> shift);
    if (bin - first_bin_ >= bins_.size()) [[unlikely]]
      make_room_for(bin);
    bins_[bin - first_bin_] += packets;
    count_ += packets;
    sum_ += Uint128{value} * packets;
  }

  Count count() const { return count_; }
  /// Those that are not empty, ascending.
  std::vector<Bin> bins() const;
  std::optional<Latency> summary() const;
  double quantile_ns(double share) const;

 private:
  Time middle_of(std::size_t position) const;
  [[gnu::noinline]] void make_room_for(std::size_t bin);

  int mantissa_bits_;
  std::size_t first_bin_ = 0;
  std::vector<Count> bins_;
  Count count_ = 0;
  Uint128 sum_ = 0;
};

}  // namespace nvlsim
