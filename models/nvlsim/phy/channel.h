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

/// Counts the FEC blocks that frames take across the lanes. A block crosses whole, with the first frame that
/// has a flit in it.
struct Crossing {
  std::int64_t block_flits;
  std::int64_t end_slot;  // of the last block to cross
  std::int64_t blocks = 0;

  void add(std::int64_t slot, int flits) {
    if (block_flits == 1) {
      end_slot = slot + flits;
      blocks += flits;
    } else if (slot + flits > end_slot) {
      const std::int64_t end_block = (slot + flits - 1) / block_flits + 1;
      blocks += end_block - std::max(slot, end_slot) / block_flits;
      end_slot = end_block * block_flits;
    }
  }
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
    Crossing crossing = begin_crossing();
    crossing.add(frame.slot, flits);
    if (crossing.blocks > clean_blocks_ || frame.time >= next_change_ || !transparent_) [[unlikely]]
      return receive_with_care(frame, crossing);
    pass(crossing);
    return Verdict::Good;
  }
  /// The frames that arrive before then are sure to be as they were sent. In place of receive() for each, all
  /// can be added to one crossing, and passed.
  Time clean_until() const {
    if (!transparent_ || has_had_an_escape_) return 0;
    // The first frame and the last may each share a block with flits that lie outside.
    const std::int64_t clean_flits =
        (std::min(clean_blocks_, kMostBlocksAhead) - 2) * block_flits_ - kMaxPacketFlits;
    return std::min(next_change_, next_arrival() + clean_flits * arrivals_.whole_slot());
  }
  Crossing begin_crossing() const { return {block_flits_, crossed_slots_}; }
  void pass(const Crossing& crossing) {
    clean_blocks_ -= crossing.blocks;
    counted_blocks_ += crossing.blocks;
    crossed_slots_ = crossing.end_slot;
  }
  /// Once damage has escaped the CRC, the totals in either end's headers may be nonsense.
  bool has_had_an_escape() const { return has_had_an_escape_; }

  /// For a training message or a Sync. False if no lane brought it intact.
  bool receive_message(const Frame& frame);

  void pop() { in_flight_.pop(); }

  void prefetch_state() const { prefetch<2 * kCacheLineBytes>(this); }
  void prefetch_to_send() const { in_flight_.prefetch_back(); }
  void prefetch_to_receive() const { in_flight_.prefetch_front(); }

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
  static constexpr std::int64_t kMostBlocksAhead = 1 << 20;

  struct DirectedBit {
    Time arrival;
    std::int64_t position;  // slot * kFlitBits + bit
  };

  [[gnu::noinline]] void inspect_sent(const Frame& frame);
  [[gnu::noinline]] Verdict receive_with_care(Frame& frame, Crossing crossing);
  void carry(const Crossing& crossing, Time arrival);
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
  bool has_had_an_escape_ = false;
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
