#include "nvlsim/hardware/link/transmitter.h"

#include <gtest/gtest.h>

#include "hardware/rtl/blocks.h"
#include "hardware/rtl/far_buffers.h"
#include "hardware/rtl/stimulus.h"
#include "nvlsim/hardware/phy/channel.h"
#include "nvlsim/hardware/rtl/core_pins.h"
#include "nvlsim/hardware/rtl/settings.h"

namespace nvlsim::test {
namespace {

/// Small buffers and short times, so that every limit is met often.
LinkParameters cramped_link(Lockstep& bench) {
  LinkParameters link = default_link();
  link.credits = random_credits(bench);
  link.replay.depth_flits = bench.between(19, bench.chance(0.5) ? 40 : 200);
  // Half of the deadlines fall exactly on a slot.
  const Time half_a_slot = std::llround(flit_time_ps(link, full_format(link)));
  link.replay.timeout = half_a_slot * bench.between(8, 90);
  link.replay.limit = bench.between(1, 3);
  link.replay.ack_delay = half_a_slot * bench.between(0, 16);
  if (bench.chance(0.5)) return link;
  // Its blocks of 20 flits keep the flits' time a whole number of picoseconds.
  link.fec.code = FecCode::Rs272;
  link.lane_rate_gbps *= 272.0 / 256;
  link.replay.unit = RetryUnit::Codeword;
  return link;
}

/// Time stands at the start of the next flit slot, and a cycle either uses that slot or is back-pressure.
/// Within a cycle the model transmits first and listens second, as the RTL's flip-flops make it.
class TransmitterTwin {
 public:
  explicit TransmitterTwin(Lockstep& bench)
      : bench_(bench),
        link_(cramped_link(bench)),
        weights_{static_cast<std::uint8_t>(bench.between(1, 3)),
                 static_cast<std::uint8_t>(bench.between(1, 3))},
        feedback_(link_.replay.ack_delay, buffers_.releases),
        model_({.link = link_, .cuts_through = false, .weights = weights_}, buffers_, feedback_, counts_,
               wire_),
        format_(random_format()) {
    set_tx_settings(bench.pin("settings_i"), link_, weights_, format_);
  }

  void step() {
    if (early_marker_) return await_codeword();
    if (bench_.chance(0.005)) change_the_weather();
    bench_.drive("now_i", now_);
    bench_.expect("replay_flits_o", model_.replay_buffer().flits());
    bench_.expect("credits_in_use_o", credits_in_use(model_.credits()));
    bench_.expect("open_stall_o", open_stall());
    if (is_up_) bench_.expect("stuck_o", model_.is_stuck());
    const PortCounts before = counts_;

    train();
    offer_packets();
    stomp();
    const bool slot_is_used = use_slot();
    replays_ = counts_.*replay_counter(link_) - before.*replay_counter(link_);
    early_marker_ ? fall_silent() : listen();
    if (!early_marker_) free_and_accept();
    expect_counts(before);
    if (slot_is_used) now_ += slot_time();
  }

 private:
  /// The model fills in a retry's marker as soon as it knows its slot, and the RTL when that has come. So
  /// nothing may happen in between.
  void await_codeword() {
    bench_.drive("now_i", now_);
    bench_.drive("tx_slot_i", 1);
    bench_.drive("tx_mid_block_i", early_marker_->time > now_);
    bench_.expect("control_flit_o", early_marker_->time == now_);
    bench_.expect("tx_valid_o", 0);
    bench_.expect("replay_o", 0);
    if (early_marker_->time == now_) {
      begin_frame(*std::exchange(early_marker_, std::nullopt), false);
      expect_flit();
    }
    now_ += slot_time();
  }

  void fall_silent() {
    bench_.reach("a retry that waits for its codeword", true);
    for (const char* input : {"heard_i", "missed_i", "nack_i", "free_i", "accepted_i"})
      bench_.drive(input, 0);
    bench_.drive("accepted_total_i", accepted_);
  }

  Time slot_time() const { return std::llround(flit_time_ps(link_, format_)); }

  /// Of one width, so that the settings hold.
  LineFormat random_format() { return {random_lanes(bench_.random, link_.lanes, 2), 0}; }

  void change_the_weather() {
    load_ = bench_.chance(0.3) ? 0 : bench_.random.uniform() / 10;
    hear_chance_ = bench_.chance(0.25) ? 0 : bench_.random.uniform() / 2;
    far_.is_freeing = bench_.chance(0.6);
    answers_polls_ = far_.is_freeing || bench_.chance(0.3);
  }

  void train() {
    if (is_up_ && (model_.is_stuck() || bench_.chance(0.001))) {
      bench_.reach("stuck on replays", model_.is_stuck() && !model_.replay_buffer().empty());
      bench_.reach("stuck on polls", model_.is_stuck() && model_.replay_buffer().empty());
      bench_.reach("a recovery during a replay", model_.replay_buffer().has_unsent());
      model_.stop(now_);
      is_up_ = may_stomp_ = false;
    } else if (!is_up_ && next_flit_ == length_ && bench_.chance(0.3)) {
      model_.start(format_, format_.lanes, now_ - kMessageTime);
      is_up_ = true;
    } else if (is_up_ && bench_.chance(0.003)) {
      model_.change_format(format_ = random_format(), now_);
    }
    const bool voids = !is_up_ && bench_.chance(0.05);
    if (voids) model_.void_backlog();
    bench_.drive("void_all_i", voids);
    bench_.drive("up_i", is_up_);
    bench_.drive("format_i", format_.lanes << 2);
  }

  void offer_packets() {
    unsigned requests = 0;
    for (Vc vc = 0; vc < kVcs; ++vc) {
      if (buffers_.output(vc).empty() && bench_.chance(load_)) {
        const Packet& packet = buffers_.enqueue(random_packet(bench_.random, vc), now_);
        FrameFlits flits;
        encode_for_core(packet, flits);
        bench_.pin("send_headers_i").set_bits(vc * kFlitBits, kFlitBits, flits[0]);
        bench_.pin("send_pages_i")
            .set_bits(vc * kPageNumberBits, kPageNumberBits, packet.address >> kPageBits);
      }
      requests |= unsigned{!buffers_.output(vc).empty()} << vc;
    }
    bench_.drive("send_request_i", requests);
  }

  void stomp() {
    const bool stomps = may_stomp_ && !model_.replay_buffer().empty() && bench_.chance(0.02);
    bench_.drive("send_stomp_i", stomps);
    if (!stomps) return;
    model_.stomp(0);
    may_stomp_ = false;
    uncounted_data_flits_.reset();
  }

  /// False if time stands still: there is no slot, or only a sync.
  bool use_slot() {
    const bool has_slot = bench_.chance(0.85);
    bench_.drive("tx_slot_i", has_slot);
    bench_.drive("tx_mid_block_i", link_.replay.unit == RetryUnit::Codeword &&
                                       (now_ - synced_at_) / slot_time() % fec_block(link_).flits != 0);
    bench_.drive("send_body_i", random_flit(bench_.random));
    for (const char* output : {"tx_sync_o", "tx_valid_o", "tx_header_o", "send_grant_o", "send_pull_o",
                               "packet_done_o", "done_data_flits_o"})
      bench_.expect(output, 0);
    if (!has_slot) return false;

    if (next_flit_ == length_) {
      const Count raw_bytes = counts_.raw_tx_bytes;
      model_.plan();
      while (wire_.empty() && model_.due() <= now_ && model_.transmit(now_)) continue;
      if (wire_.empty()) return true;
      const Frame frame = std::exchange(wire_, {}).front();
      if (frame.link.kind == FrameKind::Sync) {
        bench_.expect("tx_sync_o", 1);
        crc_.restart();
        synced_at_ = now_;
        return false;
      }
      if (frame.time > now_) {
        early_marker_ = frame;
        return true;
      }
      begin_frame(frame, counts_.raw_tx_bytes > raw_bytes);
    }
    expect_flit();
    return true;
  }

  void expect_flit() {
    if (next_flit_ >= first_pulled_) {
      bench_.drive("send_body_i", flits_[next_flit_]);
      bench_.expect("send_pull_o", 1);
    }
    bench_.expect("tx_valid_o", 1);
    bench_.expect("tx_flit_o", crc_.seal(flits_[next_flit_], next_flit_ == 0));
    ++next_flit_;
  }

  void begin_frame(const Frame& frame, bool is_new) {
    encode_frame(frame, flits_);
    length_ = frame.flits();
    next_flit_ = 0;
    first_pulled_ = is_new ? 1 + int{frame.packet.has_address_extension} : length_;
    bench_.expect("tx_header_o", 1);
    bench_.expect("tx_length_o", length_);
    if (is_new) bench_.expect("send_grant_o", 1U << frame.packet.vc);
    // The model counts a packet at its header and takes a stomped one back; the RTL waits for the next
    // header.
    bench_.expect("packet_done_o", uncounted_data_flits_.has_value());
    bench_.expect("done_data_flits_o", uncounted_data_flits_.value_or(0));
    uncounted_data_flits_ = is_new ? std::optional<int>(frame.packet.data_flits) : std::nullopt;
    may_stomp_ = is_new;
    packets_sent_ += is_new ? 1 : 0;
    bench_.reach("a NACK sent", frame.link.kind == FrameKind::RetryRequest);
    bench_.reach("a stomp", frame.link.stomp);
    bench_.reach("a replay", frame.link.is_replay);
  }

  void listen() {
    const bool hears =
        is_up_ && (answers_polls_ || !model_.replay_buffer().empty()) && bench_.chance(hear_chance_);
    const bool misses = is_up_ && !hears && bench_.chance(0.02);
    const std::uint32_t acknowledged = model_.replay_buffer().acknowledged();
    bench_.drive("heard_i", hears);
    bench_.drive("missed_i", misses);
    const bool nacks = misses && bench_.chance(0.3);
    bench_.drive("nack_i", nacks);
    if (nacks) model_.request_retry(now_);
    if (misses) model_.on_header_lost(now_);
    if (hears) hear_a_header();
    bench_.expect("progress_o", model_.replay_buffer().acknowledged() != acknowledged);
  }

  void hear_a_header() {
    Frame frame{.packet = random_packet(bench_.random, 0)};
    LinkHeader& header = frame.link;
    header.kind = bench_.chance(0.03)   ? FrameKind::Marker
                  : bench_.chance(0.03) ? FrameKind::RetryRequest
                                        : static_cast<FrameKind>(bench_.between(0, 1));
    const bool loses_credits = bench_.chance(0.03);
    bench_.drive("credits_lost_i", loses_credits);
    bench_.reach("an ACK without its credits", loses_credits);
    bench_.reach("a NACK heard within a packet",
                 header.kind == FrameKind::RetryRequest && next_flit_ < length_);
    const std::uint32_t acknowledged = model_.replay_buffer().acknowledged();
    header.ack =
        (acknowledged + bench_.between(0, static_cast<int>(packets_sent_ - acknowledged))) & kSequenceMask;
    for (int place = 0; place < (header.kind == FrameKind::Packet ? 1 : 2); ++place)
      far_.report(bench_, model_.credits(), header, place);
    FrameFlits flits;
    encode_frame(frame, flits);
    bench_.drive("heard_header_i", flits[0]);
    if (header.kind == FrameKind::Marker) feedback_.repeat_all(now_);
    model_.on_partial_header(header, true, !loses_credits, now_);
  }

  void free_and_accept() {
    const bool frees = bench_.chance(load_);
    const Freed freed{now_, static_cast<Vc>(bench_.between(0, kVcs - 1)),
                      static_cast<std::uint8_t>(bench_.between(0, kMaxDataFlits))};
    bench_.drive("free_i", frees);
    bench_.drive("free_vc_i", freed.vc);
    bench_.drive("free_flits_i", freed.flits);
    if (frees) buffers_.releases.push(freed);

    const bool accepts = bench_.chance(load_);
    bench_.drive("accepted_i", accepts);
    bench_.drive("accepted_total_i", accepted_);
    accepted_ += accepts ? 1 : 0;
    feedback_.acknowledge(accepts ? now_ : kNever);
  }

  Count open_stall() const {
    const auto [cause, since] = model_.stall();
    return cause == nullptr ? 0 : Count{cause == &PortCounts::credit_stall_ps ? 3U : 2U} << 62 | since;
  }

  void expect_counts(const PortCounts& before) {
    const auto growth = [&](Count PortCounts::*count) { return counts_.*count - before.*count; };
    bench_.expect("new_flits_o", growth(&PortCounts::raw_tx_bytes) / kFlitBytes);
    bench_.expect("resent_flits_o", growth(&PortCounts::replayed_flits_tx));
    bench_.expect("control_flit_o", early_marker_ ? 0 : growth(&PortCounts::control_flits_tx));
    bench_.expect("replay_o", replays_);
    bench_.expect("retry_o", growth(replay_counter(link_)) - replays_);
    bench_.expect("credit_stall_o", growth(&PortCounts::credit_stall_ps));
    bench_.expect("replay_stall_o", growth(&PortCounts::replay_stall_ps));
    bench_.reach("a credit stall", counts_.credit_stall_ps > 0);
    bench_.reach("a full replay buffer", counts_.replay_stall_ps > 0);
  }

  Lockstep& bench_;
  LinkParameters link_;
  VcWeights weights_;
  PortBuffers buffers_{1 << 30};
  FrameList wire_;
  PortCounts counts_{};
  Feedback feedback_;
  Transmitter model_;
  CrcStream crc_{link_.crc_polynomial};
  FarBuffers far_;

  LineFormat format_;
  Time now_ = kMicrosecond;
  bool is_up_ = false;
  double load_ = 0.05;
  double hear_chance_ = 0.2;
  bool answers_polls_ = true;
  std::uint32_t packets_sent_ = 0;
  std::uint32_t accepted_ = 0;

  Time synced_at_ = 0;
  Count replays_ = 0;  // after a timeout, in this cycle
  std::optional<Frame> early_marker_;
  FrameFlits flits_{};
  int length_ = 0;
  int next_flit_ = 0;
  int first_pulled_ = 0;
  bool may_stomp_ = false;
  std::optional<int> uncounted_data_flits_;
};

TEST(RtlLockstep, transmitter) { Lockstep(verilated::transmitter()).run<TransmitterTwin>(); }

}  // namespace
}  // namespace nvlsim::test
