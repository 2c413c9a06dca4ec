#include "nvlsim/hardware/phy/propagation.h"

#include "nvlsim/hardware/phy/wires.h"

namespace nvlsim {

/// Gives each frame the time of its arrival. A message passes no decoder, and a Sync changes the format.
Time Propagation::carry_frame_by_frame(FrameBatch& batch, Time departure) {
  FrameList& frames = batch.contents().frames;
  const Time shift = departure - frames.front().time;
  for (std::size_t position = 0; position < frames.size(); ++position) {
    Frame& frame = frames[position];
    frame.time += shift;
    if (frame.is_message()) {
      const Time own = frame.link.kind == FrameKind::Sync ? lane_delay(link_, wiring_, frame.message.format)
                                                          : link_.latency + kMessageTime;
      // Nothing overtakes the flits that are still in the decoder.
      delay_ = std::max(own, last_arrival_ - frame.time);
    } else if (frame.link.kind == FrameKind::Packet && frame.time >= workload_start_) {
      aim_errors(batch, position);
    }
    last_arrival_ = frame.time += delay_;
  }
  return frames.front().time;
}

void Propagation::aim_errors(FrameBatch& batch, std::size_t position) {
  ++packets_;
  for (const DirectedError& error : directed_) {
    if (error.packet != packets_) continue;
    for (const int bit : error.bits) {
      if (bit < batch[position].flits * kFlitBits) batch.flip_bit(position, bit);
    }
  }
}

}  // namespace nvlsim
