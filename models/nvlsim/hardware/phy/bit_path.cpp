#include "nvlsim/base/coding/striping.h"
#include "nvlsim/base/protocol/flit_codec.h"
#include "nvlsim/hardware/phy/flit_path.h"
#include "nvlsim/hardware/phy/scrambler.h"

namespace nvlsim {
namespace {

class BitPath final : public FlitPath {
 public:
  BitPath(const LineCoding& coding, const LaneWiring& wiring, const Aligner& aligner, RawFlits& raw)
      : coding_(coding), wiring_(wiring), aligner_(aligner), raw_(raw) {}

  void carry(const BlockRun& run, const TimedQueue<Frame>& in_flight, PortCounts& counts) override {
    width_ = run.format.width();
    encode_frames(run, in_flight);
    const auto first = static_cast<std::uint32_t>(run.first_slot - oldest_slot_);
    const auto slots = [&](int n) -> Slot& { return slots_[first + n]; };
    CodingScratch& scratch = CodingScratch::of_this_thread();
    std::vector<Flit>& flits = scratch.flits;
    flits.resize(run.flits);
    for (int n = 0; n < run.flits; ++n) flits[n] = scrambler_.apply(slots(n).sent);

    LaneBits& lanes = scratch.sent;
    coding_.fec->encode(flits, width_, lanes);
    if (run.errors != nullptr) corrupt(run, lanes);
    cross_wires(wiring_, coding_.link.lanes, run.format.lanes, lanes, scratch.pins);
    aligner_.align(scratch.pins, run.format.lanes, lanes.bits, lanes);
    const RejectedBlocks rejected_blocks = coding_.fec->decode(lanes, flits, counts);

    for (int n = 0; n < run.flits; ++n) {
      slots(n).received = descrambler_.apply(flits[n]);
      slots(n).rejected = rejected_blocks != 0 && (rejected_blocks >> n / coding_.block.flits & 1) != 0;
    }
  }

  Inspection read(Frame& frame, SlotRange /*checked*/) override {
    // The physical layer's framing says where a header is and how many flits follow; the rest is decoded.
    const int flits = frame.flits();
    forget_before(frame.slot);
    --frames_encoded_;
    FrameFlits received;
    Inspection header = std::exchange(body_, {});
    for (int n = 0; n < flits; ++n) {
      const Slot& slot = slots_[n];
      Inspection& stretch = n == 0 ? header : body_;
      stretch.fec_rejected |= slot.rejected;
      if (slot.sent != slot.received)
        stretch.damaged_lanes |= lanes_touched(slot.sent ^ slot.received, width_);
      received[n] = slot.received;
    }
    raw_.received = received;
    header.crc_passed = coding_.crc.append(received_remainder_, received[0]) == 0;
    received_remainder_ = body_remainder(received, flits);
    forget_before(frame.slot + flits);
    header.well_formed = decode_frame(std::span(received).first(flits), frame);
    return header;
  }

  bool is_transparent() const override { return false; }

 private:
  struct Slot {
    Flit sent;
    Flit received;
    bool rejected;
  };

  std::int64_t end_slot() const { return oldest_slot_ + slots_.size(); }

  void forget_before(std::int64_t slot) {
    slots_.pop(static_cast<std::uint32_t>(std::min(slot, end_slot()) - oldest_slot_));
    slots_.settle();
    oldest_slot_ = slot;
  }

  void idle_until(std::int64_t slot) {
    while (end_slot() < slot) slots_.append().sent = 0;
  }

  void encode_frames(const BlockRun& run, const TimedQueue<Frame>& in_flight) {
    if (end_slot() < run.first_slot) forget_before(run.first_slot);
    for (; frames_encoded_ < in_flight.size(); ++frames_encoded_) {
      const Frame& frame = in_flight[frames_encoded_];
      if (frame.is_message() || frame.slot >= run.first_slot + run.flits) break;
      FrameFlits flits;
      if (!raw_.to_send.empty()) {
        for (int n = 0; n < frame.flits(); ++n, raw_.to_send.pop()) flits[n] = raw_.to_send.front();
      } else {
        encode_frame(frame, flits);
        flits[0] = coding_.crc.seal(sent_remainder_, flits[0]);
        sent_remainder_ = body_remainder(flits, frame.flits());
      }
      idle_until(frame.slot);
      for (const Flit flit : std::span(flits).first(frame.flits())) slots_.append().sent = flit;
    }
    idle_until(run.first_slot + run.flits);
  }

  std::uint32_t body_remainder(const FrameFlits& flits, int count) const {
    std::uint32_t remainder = 0;
    for (int n = 1; n < count; ++n) remainder = coding_.crc.append(remainder, flits[n]);
    return remainder;
  }

  /// A stuck lane's errors depend on the data, so the run's pattern is rewritten to what really went wrong.
  static void corrupt(const BlockRun& run, LaneBits& lanes) {
    for_each_lane(run.format.lanes, [&](int position, int lane) {
      const LaneSignal signal = run.conditions[lane].signal;
      BitString& errors = run.errors->lane[position];
      if (signal >= LaneSignal::StuckAt0) errors.clear(lanes.bits);
      for (int bit = 0; bit < lanes.bits; bit += 64) {
        const int count = std::min(64, lanes.bits - bit);
        const std::uint64_t sent = lanes.lane[position].get(bit, count);
        if (signal >= LaneSignal::StuckAt0)
          errors.flip(bit, count, signal == LaneSignal::StuckAt0 ? sent : ~sent);
        lanes.lane[position].flip(bit, count, errors.get(bit, count));
      }
    });
  }

  const LineCoding& coding_;
  const LaneWiring& wiring_;
  const Aligner& aligner_;
  RawFlits& raw_;
  int width_ = 0;

  Ring<Slot> slots_;
  std::int64_t oldest_slot_ = 0;

  // The sending end:
  std::uint32_t frames_encoded_ = 0;  // of those in flight
  std::uint32_t sent_remainder_ = 0;
  Scrambler scrambler_;
  // The receiving end:
  Scrambler descrambler_;
  std::uint32_t received_remainder_ = 0;
  Inspection body_;
};

}  // namespace

std::unique_ptr<FlitPath> make_bit_path(const LineCoding& coding, const LaneWiring& wiring,
                                        const Aligner& aligner, RawFlits& raw) {
  return std::make_unique<BitPath>(coding, wiring, aligner, raw);
}

}  // namespace nvlsim
