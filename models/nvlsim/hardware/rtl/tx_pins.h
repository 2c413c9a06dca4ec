// Between the sending side of an RTL link layer and its port's socket. The RTL's own bits cross the lanes,
// CRC included. This side also owns the clock: one edge for each flit that the link could carry at its best.
#pragma once

#include <optional>

#include "nvlsim/base/core/counters.h"
#include "nvlsim/base/protocol/flit_codec.h"
#include "nvlsim/hardware/kernel/frame_batch.h"
#include "nvlsim/hardware/link/resent_blocks.h"
#include "nvlsim/hardware/rtl/block.h"
#include "nvlsim/hardware/rtl/tracer_relay.h"

namespace nvlsim {

class TxPins {
 public:
  TxPins(Block& block, const LinkParameters& link, TracerRelay& tracers, PortCounts& counts,
         FrameBatch::Contents& batch);

  /// The first edge that is still to come, at `time` or later. The channel takes a frame whole, so the edges
  /// of a packet's body all have the time of its header.
  Time edge_from(Time time) const;
  /// `now` came from edge_from().
  void drive(Time now);
  /// Appends to the batch. Throws BrokenPinRule.
  void sample(Time now);

  /// What the RTL would send on now, and what the flits last started on.
  LineFormat wanted_format() const { return {lanes_.get<LaneMask>(), rate_step_.get<std::uint8_t>()}; }
  LineFormat format() const { return format_; }

 private:
  bool is_in_body() const { return flits_sent_ < length_flits_; }
  void start_flits(Time now);
  void take_flit();
  void finish_frame();

  const LinkParameters& link_;
  TracerRelay& tracers_;
  PortCounts& counts_;
  FrameBatch::Contents& batch_;
  Pin &slot_, &sync_, &valid_, &header_, &length_, &flit_, &message_, &lanes_, &locked_lanes_, &rate_step_;
  Pin* mid_block_;  // under codeword retry
  FecBlock fec_block_;
  ResentBlocks resent_blocks_;

  LineFormat format_;
  SlotClock edges_;
  SlotClock slots_;
  std::int64_t edges_per_slot_ = 1;
  std::int64_t next_edge_ = 0;
  std::int64_t slot_now_ = 0;  // that of the present frame
  Time wire_free_ = 0;
  bool flits_flow_ = false;

  FrameFlits flits_{};
  int flits_sent_ = 0;
  int length_flits_ = 0;
  std::optional<TrainingMessage> message_waiting_;  // for the end of a packet
};

}  // namespace nvlsim
