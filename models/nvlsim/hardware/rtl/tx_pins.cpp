#include "nvlsim/hardware/rtl/tx_pins.h"

#include "nvlsim/hardware/rtl/broken_pin_rule.h"

namespace nvlsim {

TxPins::TxPins(Block& block, const LinkParameters& link, TracerRelay& tracers, PortCounts& counts,
               FrameBatch::Contents& batch)
    : link_(link),
      tracers_(tracers),
      counts_(counts),
      batch_(batch),
      slot_(block.pin("tx_slot_i", 1)),
      sync_(block.pin("tx_sync_o", 1)),
      valid_(block.pin("tx_valid_o", 1)),
      header_(block.pin("tx_header_o", 1)),
      length_(block.pin("tx_length_o", 5)),
      flit_(block.pin("tx_flit_o", kFlitBits)),
      message_(block.pin("tx_message_o", 5)),
      lanes_(block.pin("tx_lanes_o", kMaxLanes)),
      locked_lanes_(block.pin("locked_lanes_o", kMaxLanes)),
      rate_step_(block.pin("rate_step_o", 2)),
      mid_block_(link.replay.unit == RetryUnit::Codeword ? &block.pin("tx_mid_block_i", 1) : nullptr),
      fec_block_(fec_block(link)),
      format_(full_format(link)),
      edges_(0, flit_time_ps(link, format_)),
      slots_(edges_) {}

Time TxPins::edge_from(Time time) const {
  if (is_in_body()) return edges_.start_of(next_edge_ - 1);
  return time >= kNever ? kNever : edges_.start_of(std::max(next_edge_, edges_.first_slot_from(time)));
}

void TxPins::drive(Time now) {
  if (is_in_body()) return slot_.set(1);
  const std::int64_t edge = edges_.first_slot_from(now);
  next_edge_ = edge + 1;
  slot_now_ = edge / edges_per_slot_;
  slot_.set(edge % edges_per_slot_ == 0 && slots_.start_of(slot_now_) >= wire_free_);
  if (mid_block_ != nullptr) mid_block_->set(slot_now_ % fec_block_.flits != 0);
}

void TxPins::sample(Time now) {
  if (rate_step_.get<int>() >= link_.training.rate_steps)
    throw BrokenPinRule("chose a rate that the link lacks");
  if (slot_.is_high()) {
    if (is_in_body() && (!valid_.is_high() || header_.is_high())) throw BrokenPinRule("broke off a packet");
    if (valid_.is_high()) {
      take_flit();
    } else if (sync_.is_high()) {
      start_flits(now);
    }
  }

  if (message_.is_high()) {
    const auto kind = message_.get<MessageKind>();
    if (kind > MessageKind::GiveUp) throw BrokenPinRule("sent a training message that does not exist");
    const auto locked = locked_lanes_.get<LaneMask>();
    message_waiting_ = {kind, {locked, rate_step_.get<std::uint8_t>()}, locked};
  }
  if (!message_waiting_ || is_in_body()) return;
  batch_.frames.push({.time = now, .link = {.kind = FrameKind::Training}, .message = *message_waiting_});
  message_waiting_.reset();
  wire_free_ = std::max(wire_free_, now + kMessageTime);
  flits_flow_ = false;
}

void TxPins::start_flits(Time now) {
  const LineFormat full = full_format(link_);
  const LineFormat format = wanted_format();
  if ((format.lanes & ~full.lanes) != 0 || !std::has_single_bit(unsigned(format.width())))
    throw BrokenPinRule("chose lanes that the link lacks, or not a power of two of them");
  // Faster flits must not catch up with the slower ones before them.
  wire_free_ = now + std::max<Time>(0, flit_delay(link_, format_) - flit_delay(link_, format));
  format_ = format;
  edges_ = SlotClock(wire_free_, flit_time_ps(link_, full));
  slots_ = SlotClock(wire_free_, flit_time_ps(link_, format));
  edges_per_slot_ = full.width() / format.width() << format.rate_step;
  next_edge_ = 0;
  flits_flow_ = true;
  resent_blocks_.restart();
  batch_.frames.push({.time = wire_free_,
                      .link = {.kind = FrameKind::Sync},
                      .message = {MessageKind::Up, format, locked_lanes_.get<LaneMask>()}});
}

void TxPins::take_flit() {
  if (!is_in_body()) {
    if (!flits_flow_) throw BrokenPinRule("sent a flit without a sync before it");
    flits_sent_ = 0;
    length_flits_ = length_.get<int>();
    if (!header_.is_high() || length_flits_ < 1 || length_flits_ > kMaxPacketFlits)
      throw BrokenPinRule("began a frame without a header, or with an impossible length");
  }
  flits_[flits_sent_++] = flit_.get();
  if (!is_in_body()) finish_frame();
}

void TxPins::finish_frame() {
  const auto flits = std::span(flits_).first(length_flits_);
  Frame frame{.time = slots_.start_of(slot_now_), .slot = slot_now_};
  if (!decode_frame(flits, frame)) throw BrokenPinRule("sent a header that does not match its flits");
  const bool is_new = tracers_.sent(frame);
  if (is_new && frame.packet.data_flits == 0) counts_.dataless_tx_bytes += length_flits_ * kFlitBytes;
  if (!is_new && frame.link.kind == FrameKind::Packet)
    counts_.plr_resent_codewords +=
        resent_blocks_.add(slot_now_, slot_now_ + length_flits_, fec_block_.flits) * fec_block_.codewords;
  batch_.raw_flits.insert(batch_.raw_flits.end(), flits.begin(), flits.end());
  batch_.frames.push(frame);
  wire_free_ = slots_.start_of(slot_now_ + length_flits_);
}

}  // namespace nvlsim
