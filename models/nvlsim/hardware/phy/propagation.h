#pragma once

#include <vector>

#include "nvlsim/data/faults/channel_faults.h"
#include "nvlsim/hardware/kernel/frame_batch.h"

namespace nvlsim {

/// The way from a sender's encoder to the far decoder: how long it takes, and which bits a fault aims at.
class Propagation {
 public:
  /// `link` outlives it.
  Propagation(const LinkParameters& link, const ChannelFaults& faults)
      : directed_(faults.directed), link_(link), wiring_(faults.wiring) {}

  /// From then on packets are counted for the directed errors. It must lie at least one window ahead.
  void set_workload_start(Time start) { workload_start_ = start; }

  /// Takes a batch whose first frame leaves at `departure`, and returns when that arrives.
  Time carry(FrameBatch& batch, Time departure) {
    FrameList& frames = batch.contents().frames;
    if (frames.has_messages() || !directed_.empty()) [[unlikely]]
      return carry_frame_by_frame(batch, departure);
    last_arrival_ = departure + delay_ + (frames.back().time - frames.front().time);
    return departure + delay_;
  }

 private:
  [[gnu::noinline]] Time carry_frame_by_frame(FrameBatch& batch, Time departure);
  void aim_errors(FrameBatch& batch, std::size_t position);

  Time delay_ = 0;
  Time last_arrival_ = 0;
  std::vector<DirectedError> directed_;

  const LinkParameters& link_;
  LaneWiring wiring_;
  Time workload_start_ = kNever;
  std::int64_t packets_ = 0;
};

}  // namespace nvlsim
