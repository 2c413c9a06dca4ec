#pragma once

#include <string>

#include "nvlsim/hardware/kernel/frame_batch.h"
#include "nvlsim/hardware/kernel/schedulable.h"
#include "nvlsim/hardware/phy/channel.h"

namespace nvlsim {

/// The lanes into a port.
struct RxConfig {
  const LineCoding& coding;
  Channel::Carries carries;
  ChannelFaults faults;
  std::uint64_t seed;
  std::string stream_name;
  Time lookahead;  // how far ahead of the kernel the port may have run
};

/// The receiving half of an NVLink port: all that reaches the port comes in by this socket.
///
/// A user's module may have delayed, repeated or withheld a batch. Flits can only start in a slot, so a late
/// frame takes the next free one, and the link layer then finds what it would on a real wire.
class PortRx final : public sc_core::sc_module, private WireTarget {
 public:
  PortRx(const sc_core::sc_module_name& name, const RxConfig& config, Schedulable& port);

  Channel& channel() { return channel_; }
  /// It must lie at least one window ahead.
  void set_workload_start(Time start);

 private:
  tlm::tlm_sync_enum nb_transport_fw(FrameBatch& batch, tlm::tlm_phase& phase,
                                     sc_core::sc_time& delay) override;
  bool is_on_schedule(FrameBatch::Contents& batch, Time arrival) const;
  [[gnu::noinline]] void take_frame_by_frame(FrameBatch::Contents& batch, Time arrival);
  void take_message(const Frame& frame, Time arrival, bool is_dropped);
  Frame& take_flits(const Frame& frame, Time arrival);

  Schedulable& port_;
  Time lookahead_;
  std::uint32_t next_serial_ = 0;
  bool has_missed_frames_ = false;
  bool flits_flow_ = false;
  SlotClock slots_;
  std::int64_t free_slot_ = 0;
  Channel channel_;

  const LineCoding& coding_;

 public:
  WireInput input{"input"};
};

}  // namespace nvlsim
