#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <limits>
#include <utility>

namespace nvlsim {

/// One flit time of the crossbar, counted from time zero.
using Tick = std::int64_t;
constexpr Tick kNoTick = std::numeric_limits<Tick>::max();

/// Which ports need attention in each of the coming ticks. Masks make the order of service the order of the
/// ports, however the marks were made.
template <class Mask>
class TickWheel {
 public:
  explicit TickWheel(int longest_packet_flits)
      : ticks_(longest_packet_flits < kMostTicks / 2 ? kMostTicks / 2 : kMostTicks) {}

  /// How far it reaches. A shorter wheel leaves more of the cache to others.
  int ticks() const { return ticks_; }

  struct Marks {
    Mask arrivals;
    Mask finished_inputs;
    Mask finished_outputs;
  };

  /// `tick` lies less than ticks() after the earliest that has not been taken.
  Marks& mark(Tick tick) {
    const auto position = static_cast<unsigned>(tick & (ticks_ - 1));
    marked_[position / 64] |= std::uint64_t{1} << position % 64;
    return marks_[position];
  }

  Marks take(Tick tick) {
    const auto position = static_cast<unsigned>(tick & (ticks_ - 1));
    marked_[position / 64] &= ~(std::uint64_t{1} << position % 64);
    return std::exchange(marks_[position], {});
  }

  Tick first_from(Tick tick) const {
    for (const Tick end = tick + ticks_; tick < end; tick = (tick | 63) + 1) {
      const auto position = static_cast<unsigned>(tick & (ticks_ - 1));
      const std::uint64_t ahead = marked_[position / 64] >> position % 64;
      if (ahead != 0) return tick + std::countr_zero(ahead);
    }
    return kNoTick;
  }

 private:
  static constexpr int kMostTicks = 512;

  int ticks_;
  std::array<std::uint64_t, kMostTicks / 64> marked_{};
  std::array<Marks, kMostTicks> marks_{};
};

}  // namespace nvlsim
