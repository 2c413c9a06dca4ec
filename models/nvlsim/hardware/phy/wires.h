// The board between two ends, which may swap, invert and delay lanes, and the receiver's answer to it.
#pragma once

#include "nvlsim/base/coding/lane_bits.h"
#include "nvlsim/base/protocol/line_format.h"
#include "nvlsim/data/faults/channel_faults.h"

namespace nvlsim {

/// What arrives at the receiver's pins, by pin, when `sent` goes out on `used` of a link's `lanes`.
void cross_wires(const LaneWiring& wiring, int lanes, LaneMask used, const LaneBits& sent, LaneBits& pins);

/// From a flit's first bit leaving until the far end has decoded it, on the most skewed lane in use.
Time lane_delay(const LinkParameters& link, const LaneWiring& wiring, LineFormat format);

/// Learns in training where each lane arrives, with which polarity and how late, and undoes all that.
class Aligner {
 public:
  /// What each lane sends in training: a pattern that resembles no shift of itself, then the lane's number.
  static void write_markers(LaneMask used, LaneBits& sent);

  /// Looks for a marker on each pin, at most `deskew_ui` bits late. Returns the lanes that it found.
  LaneMask train(const LaneBits& pins, int deskew_ui);

  void align(const LaneBits& pins, LaneMask used, int bits, LaneBits& aligned) const;

 private:
  struct Alignment {
    std::uint8_t pin;
    std::uint8_t skew_ui;
    bool inverted;
  };
  std::array<Alignment, kMaxLanes> by_lane_{};
};

/// Calls `action(position, lane)` for each lane of `used`, with its position among them.
template <class Action>
void for_each_lane(LaneMask used, Action action) {
  for (int position = 0; used != 0; ++position, used &= static_cast<LaneMask>(used - 1)) {
    action(position, std::countr_zero(used));
  }
}

}  // namespace nvlsim
