// The inside of <nvlsim/wire.h>'s payload.
#pragma once

#include <span>
#include <vector>

#include "nvlsim/hardware/kernel/frame_list.h"
#include "nvlsim/wire.h"

namespace nvlsim {

struct FrameDamage {
  static constexpr int kWholeFrame = -1;

  std::size_t frame;
  int bit;
};

struct FrameBatch::Contents {
  /// Their times say only how far apart they are. The call says when the first is.
  FrameList frames;
  /// Counts the sender's batches, so that a receiver can tell when one has not been passed on.
  std::uint32_t serial = 0;
  std::vector<FrameDamage> damage;
  /// From RTL, which seals its own bits: those of all the frames that have flits.
  std::vector<Flit> raw_flits;

  void clear() {
    frames.clear();
    damage.clear();
    raw_flits.clear();
  }
};

}  // namespace nvlsim
