#pragma once

#include <cstdint>

#include "nvlsim/base/core/time.h"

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
        scaled_rate_(static_cast<std::uint64_t>((Uint128{1} << (kFractionBits + kRateBits)) / scaled_slot_)) {
  }

  Time start_of(std::int64_t slot) const {
    return origin_ +
           static_cast<Time>(Uint128{static_cast<std::uint64_t>(slot)} * scaled_slot_ >> kFractionBits);
  }

  /// Rounded down.
  Time whole_slot() const { return static_cast<Time>(scaled_slot_ >> kFractionBits); }

  /// The first slot that starts at `time` or later.
  std::int64_t first_slot_from(Time time) const {
    if (time <= origin_) return 0;
    // The rate is rounded down, so this can only fall short.
    auto slot = static_cast<std::int64_t>(
                    Uint128{static_cast<std::uint64_t>(time - origin_ - 1)} * scaled_rate_ >> kRateBits) +
                1;
    while (start_of(slot) < time) [[unlikely]]
      ++slot;
    return slot;
  }

 private:
  static constexpr int kFractionBits = 44;
  static constexpr int kRateBits = 58;

  Time origin_ = 0;
  std::uint64_t scaled_slot_ = std::uint64_t{1} << kFractionBits;
  std::uint64_t scaled_rate_ = std::uint64_t{1} << kRateBits;  // slots in a picosecond
};

}  // namespace nvlsim
