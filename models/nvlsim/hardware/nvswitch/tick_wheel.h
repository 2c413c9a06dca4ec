#pragma once

#include <array>
#include <limits>
#include <utility>

#include "nvlsim/port_mask.h"

namespace nvlsim {

/// One flit time of the crossbar, counted from time zero.
using Tick = std::int64_t;
constexpr Tick kNoTick = std::numeric_limits<Tick>::max();

/// Which ports need attention in each of the coming ticks. Masks make the order of service the order of the
/// ports, however the marks were made.
class TickWheel {
 public:
  static constexpr int kTicks = 512;  // more than the longest packet has flits

  struct Marks {
    PortMask arrivals;
    PortMask finished_inputs;
    PortMask finished_outputs;
  };

  /// `tick` lies less than kTicks after the earliest that has not been taken.
  Marks& mark(Tick tick) {
    const unsigned position = tick & (kTicks - 1);
    marked_[position / 64] |= std::uint64_t{1} << position % 64;
    return marks_[position];
  }

  Marks take(Tick tick) {
    const unsigned position = tick & (kTicks - 1);
    marked_[position / 64] &= ~(std::uint64_t{1} << position % 64);
    return std::exchange(marks_[position], {});
  }

  Tick first_from(Tick tick) const {
    for (const Tick end = tick + kTicks; tick < end; tick = (tick | 63) + 1) {
      const unsigned position = tick & (kTicks - 1);
      const std::uint64_t ahead = marked_[position / 64] >> position % 64;
      if (ahead != 0) return tick + std::countr_zero(ahead);
    }
    return kNoTick;
  }

 private:
  std::array<std::uint64_t, kTicks / 64> marked_{};
  std::array<Marks, kTicks> marks_{};
};

}  // namespace nvlsim
