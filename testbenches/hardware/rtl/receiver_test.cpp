#include "nvlsim/hardware/link/receiver.h"

#include <gtest/gtest.h>

#include "hardware/rtl/blocks.h"
#include "hardware/rtl/far_buffers.h"
#include "hardware/rtl/stimulus.h"
#include "nvlsim/hardware/rtl/core_pins.h"

namespace nvlsim::test {
namespace {

/// Frames of every kind with gaps in them. Some are damaged, and some are nonsense with a good CRC.
class ReceiverTwin {
 public:
  explicit ReceiverTwin(Lockstep& bench)
      : bench_(bench),
        feedback_(0, releases_, kVcs, kSequenceMask),
        model_({.link = default_link(), .cuts_through = true}, arrivals_, feedback_, counts_),
        error_chance_(bench.random.uniform() / 30) {}

  void step() {
    for (const char* output : {"arrive_header_o", "arrive_body_o", "arrive_verdict_o", "heard_o", "missed_o",
                               "accepted_o", "first_miss_o", "rejected_o", "crc_error_o", "replay_marker_o",
                               "accepted_flits_o", "accepted_data_flits_o"})
      bench_.expect(output, 0);
    bench_.expect("accepted_total_o", accepted_total());

    is_up_ = bench_.chance(is_up_ ? 0.998 : 0.2);
    bench_.drive("up_i", is_up_);
    if (!is_up_) start_discarding();

    const bool syncs = next_flit_ == length_ && bench_.chance(0.01);
    const bool is_valid = !syncs && bench_.chance(0.85);
    bench_.drive("rx_sync_i", syncs);
    bench_.drive("rx_valid_i", is_valid);
    if (is_valid) next_flit_ == length_ ? begin_frame() : continue_frame();
    if (!syncs) return;
    is_rejected_ = false;
    sender_crc_.restart();
    crc_.restart();
  }

 private:
  std::uint32_t accepted_total() {
    LinkHeader header;
    feedback_.write(header, FrameKind::Idle, 0);
    return header.ack;
  }

  void send_a_frame() {
    Frame frame{.packet = random_packet(bench_.random, static_cast<Vc>(bench_.between(0, kVcs - 1)))};
    frame.packet.has_address_extension = bench_.chance(0.3);
    frame.link = {.kind = bench_.chance(model_.is_discarding() ? 0.3 : 0.03) ? FrameKind::Marker
                          : bench_.chance(0.8)                               ? FrameKind::Packet
                                                                             : FrameKind::Idle,
                  .stomp = bench_.chance(0.1),
                  .pools = {7, 5},
                  .freed = {bench_.random.below(kCreditMask), 0},
                  .ack = bench_.random.below(kSequenceMask),
                  .next_sequence = (accepted_total() - bench_.between(0, 3)) & kSequenceMask,
                  .is_replay = bench_.chance(0.5)};
    encode_frame(frame, flits_);
    length_ = frame.flits();
    next_flit_ = 0;
    // The length, the opcode and the flags.
    if (bench_.chance(0.03))
      flits_[0] ^= Flit{1} << (bench_.chance(0.5) ? bench_.between(28, 32) : bench_.between(61, 67));
    if (bench_.chance(0.01)) length_ = bench_.between(1, kMaxPacketFlits);
    for (int n = 0; n < length_; ++n) {
      flits_[n] = sender_crc_.seal(flits_[n], n == 0);
      if (bench_.chance(error_chance_)) flits_[n] ^= Flit{1} << bench_.between(0, kFlitBits - 1);
    }
  }

  void begin_frame() {
    send_a_frame();
    bench_.reach("a rejected codeword in a body", is_rejected_);
    const bool crc_fails = present_flit();
    const bool is_rejected = std::exchange(is_rejected_, false);
    Frame frame;
    const bool is_well_formed = decode_frame(std::span(flits_).first(length_), frame);
    bench_.expect("rejected_o", is_rejected);
    bench_.expect("crc_error_o", crc_fails && !is_rejected);
    bench_.reach("nonsense with a good CRC", !crc_fails && !is_well_formed);
    if (!is_up_) return;
    const bool is_missed = is_rejected || crc_fails || !is_well_formed;
    bench_.expect(is_missed ? "missed_o" : "heard_o", 1);
    bench_.expect("first_miss_o", is_missed && !model_.is_discarding());
    if (is_missed) return start_discarding();

    const Count markers = counts_.replays_rx;
    const Time accepted_at = model_.receive(frame, 1);
    feedback_.acknowledge(accepted_at);
    if (accepted_at != kNever) expect_accepted();
    if (frame.link.kind == FrameKind::Packet) expect_opened();
    bench_.expect("replay_marker_o", counts_.replays_rx - markers);
  }

  void continue_frame() {
    const bool is_extension = open_ && next_flit_ == 1 && open_->has_address_extension;
    if (open_ && !is_extension) {
      bench_.expect("arrive_body_o", 1);
      bench_.expect("arrive_flit_o", flits_[next_flit_]);
    }
    present_flit();
  }

  /// True for a header whose CRC fails.
  bool present_flit() {
    const bool is_header = next_flit_ == 0;
    const bool is_rejected = bench_.chance(error_chance_ / 2);
    is_rejected_ |= is_rejected;
    bench_.drive("rx_rejected_i", is_rejected);
    bench_.drive("rx_header_i", is_header);
    bench_.drive("rx_length_i", length_);
    bench_.drive("rx_flit_i", flits_[next_flit_]);
    return crc_.fails(flits_[next_flit_++], is_header);
  }

  void expect_opened() {
    bench_.reach("a duplicate", arrivals_.empty() && !model_.is_discarding());
    if (arrivals_.empty()) return;
    open_ = arrivals_.front().packet;
    arrivals_.pop();
    FrameFlits flits;
    encode_for_core(*open_, flits);
    bench_.expect("arrive_header_o", 1);
    bench_.expect("arrive_flit_o", flits[0]);
  }

  void expect_accepted() {
    const bool is_good = !has_verdict();
    bench_.expect("accepted_o", 1);
    bench_.expect("arrive_page_o", open_->address >> kPageBits);
    bench_.expect("accepted_flits_o", open_->wire_flits());
    bench_.expect("accepted_data_flits_o", is_good ? open_->data_flits : 0);
    expect_verdict(is_good ? CoreVerdict::Accepted : CoreVerdict::Stomped);
  }

  void start_discarding() {
    model_.start_discarding(0);
    bench_.reach("a rejected packet", !arrivals_.empty());
    if (!arrivals_.empty()) expect_verdict(CoreVerdict::Rejected);
  }

  bool has_verdict() const { return !arrivals_.empty() && arrivals_.front().kind > ArrivalKind::Head; }

  void expect_verdict(CoreVerdict verdict) {
    bench_.expect("arrive_verdict_o", index(verdict));
    arrivals_.pop_if(has_verdict());
    open_.reset();
  }

  Lockstep& bench_;
  TimedQueue<Arrival> arrivals_;
  TimedQueue<Freed> releases_;
  PortCounts counts_{};
  Feedback feedback_;
  Receiver model_;
  CrcStream sender_crc_{default_link().crc_polynomial}, crc_{default_link().crc_polynomial};
  bool is_rejected_ = false;  // since the last header
  double error_chance_;
  bool is_up_ = false;
  FrameFlits flits_{};
  int length_ = 0;
  int next_flit_ = 0;
  std::optional<Packet> open_;
};

TEST(RtlLockstep, receiver) { Lockstep(verilated::receiver()).run<ReceiverTwin>(); }

}  // namespace
}  // namespace nvlsim::test
