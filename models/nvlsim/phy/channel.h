// One direction of a link, from the sender's encoder to the receiver's CRC check.
//
// Frames wait in flight untouched, and cross the lanes only when the receiver takes them. By then every frame
// that shares their FEC blocks has been sent, so the outcome does not depend on how the frames were batched.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "nvlsim/phy/error_process.h"
#include "nvlsim/phy/flit_path.h"
#include "nvlsim/phy/lane_timeline.h"

namespace nvlsim {

/// How long a training message takes to send in safe mode.
constexpr Time kMessageTime = 20 * kNanosecond;

enum class Verdict : std::uint8_t { Good, BadCrc, RejectedCodeword };

/// Lets counts be sampled without a draw of idle errors, which would change all later draws.
class IdleWitness {
 public:
  virtual ~IdleWitness() = default;
  /// The counts are being read. True leaves out the idle codewords since the last draw.
  virtual bool puts_off(Count idle_codewords) = 0;
  virtual void on_drawn(Count idle_codewords, const PortCounts& before, const PortCounts& after) = 0;
};

class alignas(kCacheLineBytes) Channel {
 public:
  enum class Carries : std::uint8_t { Descriptors, Bits };

  Channel(LineCoding& coding, Carries carries, const ChannelFaults& faults, std::uint64_t seed,
          const std::string& name);
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;

  /// Fixes the time from which faults count. It must lie at least one window ahead.
  void set_workload_start(Time start);
  /// What the lanes' margins add to their errors from `now` on, which is the receiver's time.
  void set_heat_bers(const LaneRates& bers, Time now);

  /// At the bit level, and before the flits start.
  RawFlits& expose_flits() { return *(raw_ ? raw_ : raw_ = std::make_unique<RawFlits>()); }

  // The sender's side.

  void send(const Frame& frame) {
    if (frame.link.kind >= FrameKind::Training || has_directed_errors_) [[unlikely]]
      inspect_sent(frame);
    Frame& stored = launch(frame.time);
    stored.slot = frame.slot;
    stored.link = frame.link;
    stored.message = frame.message;
    stored.packet.assign(frame.packet);
  }
  /// Whether a frame of flits may skip send(), and be built where launch() says.
  bool allows_direct_access() const { return !has_directed_errors_; }
  Frame& launch(Time departure) { return in_flight_.append(last_arrival_ = departure + delay_); }

  // The receiver's side: look at front() when it is due, take it with receive() or receive_message(), pop().

  Time next_arrival() const { return in_flight_.next_time(); }
  Frame& front() { return in_flight_.front(); }

  /// For a frame of flits. The verdict is on its header and on the body of the frame before.
  Verdict receive(Frame& frame, int flits) {
    if (frame.time < transparent_until() && pass_if_clean(frame.slot, flits)) [[likely]]
      return Verdict::Good;
    return receive_with_care(frame);
  }
  /// Until then a frame that no error lands on arrives as it was sent.
  Time transparent_until() const { return transparent_ ? next_change_ : 0; }
  /// Takes the flits across unless an error lands on them. To do so twice does no harm.
  bool pass_if_clean(std::int64_t slot, int flits) {
    const std::int64_t end_slot = slot + flits;
    if (end_slot <= crossed_slots_) return true;
    const auto [end_block, blocks] = blocks_to_cross(slot, end_slot);
    if (blocks > clean_blocks_) [[unlikely]]
      return false;
    pass(end_block, blocks);
    return true;
  }
  /// For a training message or a Sync. False if no lane brought it intact.
  bool receive_message(const Frame& frame);

  void pop() { in_flight_.pop(); }

  void prefetch_state() const { prefetch<2 * kCacheLineBytes>(this); }
  /// For the frames of about a window.
  void prefetch_to_send() const { in_flight_.prefetch_back<4>(); }
  void prefetch_to_receive() const { in_flight_.prefetch_front<4>(); }

  /// When the flit in `slot` is decoded.
  Time arrival_of(std::int64_t slot) const { return arrivals_.start_of(slot); }
  /// The lanes that the receiver can lock and align now, at this rate.
  LaneMask lock(int rate_step, Time now);
  /// When the receiver will notice that a lane in use has lost its signal.
  Time lock_loss_due() const { return lock_loss_due_; }
  void acknowledge_lock_loss() { lock_loss_due_ = kNever; }

  /// What the lanes and the decoders have counted until `now`. Looking never changes timing.
  PortCounts counts(Time now);
  void call_witness(IdleWitness& witness) { witness_ = &witness; }

 private:
  struct DirectedBit {
    Time arrival;
    std::int64_t position;  // slot * kFlitBits + bit
  };

  std::int64_t block_of(std::int64_t slot) const { return block_flits_ == 1 ? slot : slot / block_flits_; }
  /// The block after the last that holds one of these slots, and how many of those have not crossed yet.
  std::pair<std::int64_t, std::int64_t> blocks_to_cross(std::int64_t slot, std::int64_t end_slot) const {
    const std::int64_t first_slot = std::max(slot, crossed_slots_);
    if (block_flits_ == 1) return {end_slot, end_slot - first_slot};
    const std::int64_t end_block = block_of(end_slot - 1) + 1;
    return {end_block, end_block - block_of(first_slot)};
  }
  void pass(std::int64_t end_block, std::int64_t blocks) {
    clean_blocks_ -= blocks;
    counted_blocks_ += blocks;
    crossed_slots_ = end_block * block_flits_;
  }

  [[gnu::noinline]] void inspect_sent(const Frame& frame);
  [[gnu::noinline]] Verdict receive_with_care(Frame& frame);
  void carry(std::int64_t end_block, std::int64_t blocks, Time arrival);
  void draw_errors(std::int64_t first_slot, int blocks, Time arrival);
  Verdict judge(const Inspection& inspection, std::int64_t slot, int flits);

  void start_flits(LineFormat format, Time arrival);
  void stop_flits(Time arrival);
  void follow_timeline(Time arrival);
  void adopt_conditions(Time arrival);
  Count idle_blocks(Time arrival) const;
  void count_idle_blocks(Time arrival);
  void catch_up_processes();
  void plan_clean_blocks();
  void plan_lock_loss();
  LaneConditions conditions_at(Time time) const { return noisier(timeline_.at(time), heat_bers_); }
  Time delay_of(LineFormat format) const;

  // Touched for every frame:
  TimedQueue<Frame> in_flight_;
  Time lock_loss_due_ = kNever;
  Time delay_ = 0;
  Time last_arrival_ = 0;
  Time next_change_ = kNever;  // of the lanes' conditions, or a directed error
  SlotClock arrivals_;
  std::int64_t block_flits_;
  std::int64_t crossed_slots_ = 0;   // whole blocks cross
  std::int64_t clean_blocks_ = 0;    // that will cross before the next error
  std::int64_t counted_blocks_ = 0;  // since the Sync: those that held frames, and the idle ones drawn so far
  bool transparent_ = false;
  bool has_directed_errors_;

  std::vector<DirectedError> directed_;

  LineCoding& coding_;
  Carries carries_;
  LaneWiring wiring_;
  LaneTimeline timeline_;
  LaneRates heat_bers_;
  Aligner aligner_;
  std::unique_ptr<FlitPath> path_;  // null while no flits flow
  std::unique_ptr<RawFlits> raw_;
  LineFormat format_;
  Time receive_delay_ = 0;
  Time conditions_end_ = kNever;
  LaneConditions conditions_{};
  std::vector<ErrorChain> chains_;
  std::vector<ErrorProcess> processes_;
  std::int64_t planned_clean_blocks_ = 0;
  std::int64_t packets_sent_ = 0;
  std::int64_t after_bad_crc_ = -1;  // the slot that follows the last frame to fail
  std::vector<DirectedBit> directed_bits_;
  Random idle_random_;
  Random message_random_;
  Count earlier_blocks_ = 0;  // before the last Sync
  IdleWitness* witness_ = nullptr;
  PortCounts counts_{};
};

}  // namespace nvlsim
