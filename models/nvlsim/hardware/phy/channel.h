// What a receiver makes of its lanes: their noise, lock and deskew, the FEC decoder and the CRC check.
//
// Frames wait in flight untouched, and cross the lanes only when the receiver takes them. By then every frame
// that shares their FEC blocks has been sent, so the outcome does not depend on how the frames were batched.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "nvlsim/base/coding/error_odds.h"
#include "nvlsim/hardware/phy/flit_path.h"
#include "nvlsim/hardware/phy/lane_errors.h"
#include "nvlsim/hardware/phy/lane_timeline.h"

namespace nvlsim {

enum class Verdict : std::uint8_t { Good, BadCrc, RejectedCodeword };

/// Lets counts be sampled without a draw of idle errors, which would change all later draws.
class IdleErrorObserver {
 public:
  virtual ~IdleErrorObserver() = default;
  /// The counts are being read. True leaves out the idle codewords since the last draw.
  virtual bool defers_draw(Count idle_codewords) = 0;
  virtual void on_drawn(Count idle_codewords, const PortCounts& before, const PortCounts& after) = 0;
};

class alignas(kCacheLineBytes) Channel {
 public:
  enum class Carries : std::uint8_t { Descriptors, Bits };

  Channel(const LineCoding& coding, Carries carries, const ChannelFaults& faults, std::uint64_t seed,
          const std::string& name);
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;

  /// Fixes the time from which faults count. It must lie at least one window ahead.
  void set_workload_start(Time start);
  /// What the lanes' margins add to their errors from `now` on, which is the receiver's time.
  void set_heat_bers(const LaneRates& bers, Time now);
  /// For a link that is down.
  void replace_lanes(std::vector<LanePeriod> periods) { timeline_.set_periods(std::move(periods)); }

  /// The lanes' errors from `now` on are independent of those that they would have had.
  void reseed_errors(std::uint64_t seed, Time now);

  /// At the bit level, the bits of the frame that was received last, damage and all.
  const FrameFlits& received_flits() const { return raw_->received; }

  // From the lanes, in the order of arrival.

  /// `frame` is copied, but for its time.
  Frame& push(const Frame& frame, Time arrival) {
    Frame& stored = in_flight_.append(arrival);
    stored.slot = frame.slot;
    stored.link = frame.link;
    stored.message = frame.message;
    stored.packet.assign(frame.packet);
    return stored;
  }
  Time last_arrival() { return in_flight_.empty() ? 0 : in_flight_.back().time; }
  // Of a frame of flits that has been pushed:
  void flip_bit(const Frame& frame, int bit);
  /// Its CRC will fail, whatever the FEC does.
  void erase(const Frame& frame);
  /// Its bits, where RTL has sent it.
  void push_raw(std::span<const Flit> flits);

  // For the link layer: look at front() when it is due, take it with receive() or receive_message(), pop().

  Time next_arrival() const { return in_flight_.next_time(); }
  Frame& front() { return in_flight_.front(); }

  /// For a frame of flits in NVLink's format. The verdict is on its header and on the body of the frame
  /// before.
  Verdict receive(Frame& frame, int flits) {
    return receive(frame, SlotRange{frame.slot, frame.slot + flits});
  }
  /// For one in any other. The verdict is on the frame, and on all that shares a CRC with it.
  Verdict receive_checked(Frame& frame) { return receive(frame, checked_slots(frame)); }
  /// receive() is sure to find the frames that arrive before then as they were sent.
  Time clean_until() const {
    if (!transparent_) return 0;
    // The first frame and the last may each share a block with flits that lie outside.
    const std::int64_t clean_flits =
        (std::min(clean_blocks_, kMostBlocksAhead) - 2) * block_slots_ - kMaxPacketFlits;
    return std::min(next_change_, next_arrival() + clean_flits * arrivals_.whole_slot());
  }
  /// All that receive() does for such a frame.
  void receive_clean(const Frame& frame, int flits) { pass(crossing_of({frame.slot, frame.slot + flits})); }

  /// For a training message or a Sync. False if no lane brought it intact.
  bool receive_message(const Frame& frame);

  void pop() { in_flight_.pop(); }

  void prefetch_state() const { prefetch<2 * kCacheLineBytes>(this); }
  void prefetch_queue() const {
    in_flight_.prefetch_front();
    in_flight_.prefetch_back();
  }

  /// When the flit in `slot` is decoded.
  Time arrival_of(std::int64_t slot) const { return arrivals_.start_of(slot); }
  const Framing& framing() const { return coding_.framing; }
  /// The lanes that the receiver can lock and align now, at this rate.
  LaneMask lock(int rate_step, Time now);
  /// When the receiver will notice that a lane in use has lost its signal.
  Time lock_loss_due() const { return lock_loss_due_; }
  void acknowledge_lock_loss() { lock_loss_due_ = kNever; }

  /// What the lanes and the decoders have counted until `now`. Looking never changes timing.
  PortCounts counts(Time now);
  void set_idle_observer(IdleErrorObserver& observer) { idle_observer_ = &observer; }

 private:
  static constexpr std::int64_t kMostBlocksAhead = 1 << 20;

  struct DirectedBit {
    Time arrival;
    std::int64_t position;  // counted from the last Sync
  };

  /// The FEC blocks that a frame takes across the lanes. A block crosses whole, with the first frame that has
  /// a flit in it.
  struct Crossing {
    std::int64_t end_slot;  // of the last block to cross
    std::int64_t blocks;
  };

  Verdict receive(Frame& frame, SlotRange checked) {
    const Crossing crossing = crossing_of(checked);
    if (crossing.blocks > clean_blocks_ || frame.time >= next_change_ || !transparent_) [[unlikely]]
      return decode(frame, checked, crossing);
    pass(crossing);
    return Verdict::Good;
  }
  SlotRange checked_slots(const Frame& frame);

  Crossing crossing_of(SlotRange slots) const {
    if (block_slots_ == 1) return {slots.end, slots.end - slots.first};
    if (slots.end <= crossed_slots_) return {crossed_slots_, 0};
    const std::int64_t end_block = (slots.end - 1) / block_slots_ + 1;
    return {end_block * block_slots_, end_block - std::max(slots.first, crossed_slots_) / block_slots_};
  }
  void pass(const Crossing& crossing) {
    clean_blocks_ -= crossing.blocks;
    counted_blocks_ += crossing.blocks;
    crossed_slots_ = crossing.end_slot;
  }

  [[gnu::noinline]] Verdict decode(Frame& frame, SlotRange checked, Crossing crossing);
  void carry(const Crossing& crossing, Time arrival);
  void draw_errors(std::int64_t first_flit, int blocks, Time arrival, LaneBits& errors);
  Verdict judge(const Inspection& inspection, SlotRange checked);

  void start_flits(LineFormat format, Time arrival);
  void stop_flits(Time arrival);
  void follow_timeline(Time arrival);
  void adopt_conditions(Time arrival);
  Count idle_blocks(Time arrival) const;
  void count_idle_blocks(Time arrival);
  void catch_up_errors();
  void plan_clean_blocks();
  void plan_lock_loss();
  LaneConditions conditions_at(Time time) const { return noisier(timeline_.at(time), heat_bers_); }
  void plan_next_change() { next_change_ = directed_bits_.empty() && erased_.empty() ? conditions_end_ : 0; }

  // Touched for every frame:
  TimedQueue<Frame> in_flight_;
  Time lock_loss_due_ = kNever;
  Time next_change_ = kNever;  // of the lanes' conditions, or a directed error
  SlotClock arrivals_;
  std::int64_t block_slots_;
  std::int64_t crossed_slots_ = 0;   // whole blocks cross
  std::int64_t clean_blocks_ = 0;    // that will cross before the next error
  std::int64_t counted_blocks_ = 0;  // since the Sync: those that held frames, and the idle ones drawn so far
  bool transparent_ = false;

  const LineCoding& coding_;
  LaneWiring wiring_;
  LaneTimeline timeline_;
  LaneRates heat_bers_;
  Aligner aligner_;
  std::unique_ptr<FlitPath> path_;  // null while no flits flow
  std::unique_ptr<RawFlits> raw_;   // at the bit level
  LineFormat format_;
  Time receive_delay_ = 0;
  Time conditions_end_ = kNever;
  LaneConditions conditions_{};
  std::vector<ErrorChain> chains_;
  std::vector<LaneErrors> errors_;
  std::int64_t planned_clean_blocks_ = 0;
  std::int64_t after_bad_crc_ = -1;  // the slot that follows the last frame to fail
  SlotRange open_frame_{};           // where packets are packed into frames
  std::vector<DirectedBit> directed_bits_;
  Ring<Time> erased_;  // by their arrivals
  Random idle_random_;
  Random message_random_;
  Count earlier_blocks_ = 0;  // before the last Sync
  IdleErrorObserver* idle_observer_ = nullptr;
  PortCounts counts_{};
};

}  // namespace nvlsim
