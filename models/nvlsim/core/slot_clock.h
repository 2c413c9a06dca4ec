#pragma once

#include <cstdint>

#include "nvlsim/core/time.h"

namespace nvlsim {

__extension__ using Uint128 = unsigned __int128;

/// Numbers equal slots of time, such as flits on a link. A slot is rarely a whole number of picoseconds, so
/// its length is kept as a ratio over 2^44, and the rate does not drift.
class SlotClock {
 public:
  SlotClock() = default;
  SlotClock(Time origin, double slot_ps)
      : origin_(origin),
        scaled_slot_(static_cast<std::uint64_t>(slot_ps * (std::uint64_t{1} << kFractionBits))),
        slots_per_ps_(kJustBelowOne / slot_ps) {}

  Time start_of(std::int64_t slot) const {
    return origin_ +
           static_cast<Time>(Uint128{static_cast<std::uint64_t>(slot)} * scaled_slot_ >> kFractionBits);
  }

  /// The first slot that starts at `time` or later.
  std::int64_t first_slot_from(Time time) const {
    if (time <= origin_) return 0;
    auto slot = static_cast<std::int64_t>(static_cast<double>(time - origin_ - 1) * slots_per_ps_) + 1;
    while (start_of(slot) < time) [[unlikely]]
      ++slot;
    return slot;
  }

 private:
  static constexpr int kFractionBits = 44;
  // Keeps the floating-point estimate from overshooting.
  static constexpr double kJustBelowOne = 1 - 0x1p-50;

  Time origin_ = 0;
  std::uint64_t scaled_slot_ = std::uint64_t{1} << kFractionBits;
  double slots_per_ps_ = 1;
};

}  // namespace nvlsim
