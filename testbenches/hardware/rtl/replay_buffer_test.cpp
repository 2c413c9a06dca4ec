#include "nvlsim/hardware/link/replay_buffer.h"

#include <gtest/gtest.h>

#include "hardware/rtl/blocks.h"
#include "hardware/rtl/far_buffers.h"
#include "hardware/rtl/stimulus.h"

namespace nvlsim::test {
namespace {

class ReplayBufferTwin {
 public:
  explicit ReplayBufferTwin(Lockstep& bench) : bench_(bench), buffer_(kDepthFlits, kSequenceMask) {}

  void step() {
    bench_.expect("flits_o", buffer_.flits());
    bench_.expect("has_unsent_o", buffer_.has_unsent());
    bench_.expect("oldest_o", buffer_.acknowledged() & kSequenceMask);
    bench_.expect("next_o", buffer_.sequence_at(buffer_.sent()));
    bench_.expect("waiting_since_o",
                  buffer_.waiting_since() == kNever ? ~std::uint64_t{0} : buffer_.waiting_since());
    if (buffer_.has_unsent()) bench_.expect("stomped_o", buffer_[buffer_.sent()].stomped);
    for (const char* pulse : {"add_i", "resend_i", "body_i", "rewind_i", "stomp_i", "void_all_i", "ack_i"})
      bench_.drive(pulse, 0);
    bench_.drive("in_body_i", next_flit_ < length_);

    if (bench_.chance(0.002)) {
      bench_.drive("void_all_i", 1);
      return buffer_.void_all();
    }
    if (!buffer_.empty() && bench_.chance(0.02)) {
      bench_.drive("stomp_i", 1);
      buffer_.newest().stomped = true;
    }
    if (bench_.chance(0.01)) {
      bench_.drive("rewind_i", 1);
      buffer_.rewind();
    } else if (bench_.chance(0.85)) {
      send_flit();
    }
    acknowledge();
  }

 private:
  static constexpr int kDepthFlits = 128;

  void send_flit() {
    if (next_flit_ < length_) {
      bench_.drive("body_i", 1);
    } else if (!begin_packet()) {
      return;
    }
    const Flit flit = flits_[next_flit_++];
    bench_.drive("flit_i", is_new_ ? flit : random_flit(bench_.random));
    if (!is_new_) bench_.expect("flit_o", flit);
  }

  bool begin_packet() {
    is_new_ = !buffer_.has_unsent();
    if (is_new_) {
      const Packet packet = random_packet(bench_.random, static_cast<Vc>(bench_.between(0, 1)));
      bench_.reach("a full buffer", !buffer_.has_room(packet.wire_flits()));
      if (!buffer_.has_room(packet.wire_flits())) return false;
      buffer_.add(packet);
      ++added_;
    }
    const Frame frame{.link = {.kind = FrameKind::Packet}, .packet = buffer_[buffer_.sent()]};
    encode_frame(frame, flits_);
    length_ = frame.flits();
    next_flit_ = 0;
    const Time gone_at = static_cast<Time>(bench_.random() >> 4);
    buffer_.mark_sent(buffer_.sent(), gone_at);
    bench_.drive(is_new_ ? "add_i" : "resend_i", 1);
    bench_.drive("add_flits_i", length_);
    bench_.drive("gone_at_i", gone_at);
    return true;
  }

  void acknowledge() {
    if (bench_.chance(0.005)) ack_chance_ = bench_.chance(0.2) ? 0 : bench_.random.uniform() / 4;
    auto progress = ReplayBuffer::Progress::None;
    if (bench_.chance(ack_chance_)) {
      // Some are stale, and some cover more than was ever sent.
      const int held = static_cast<int>(added_ - buffer_.acknowledged());
      const std::uint32_t total = (buffer_.acknowledged() + bench_.between(-1, held + 1)) & kSequenceMask;
      bench_.drive("ack_i", 1);
      bench_.drive("ack_total_i", total);
      progress = buffer_.acknowledge(total);
    }
    bench_.expect("progress_o", progress > ReplayBuffer::Progress::None);
    bench_.expect("drained_o", buffer_.empty());
    bench_.expect("beyond_replay_o", progress == ReplayBuffer::Progress::BeyondReplay);
    bench_.reach("an ACK beyond the replay", progress == ReplayBuffer::Progress::BeyondReplay);
  }

  Lockstep& bench_;
  ReplayBuffer buffer_;
  double ack_chance_ = 0;
  std::uint32_t added_ = 0;
  FrameFlits flits_{};
  int length_ = 0;
  int next_flit_ = 0;
  bool is_new_ = false;
};

TEST(RtlLockstep, replay_buffer) { Lockstep(verilated::replay_buffer()).run<ReplayBufferTwin>(); }

}  // namespace
}  // namespace nvlsim::test
