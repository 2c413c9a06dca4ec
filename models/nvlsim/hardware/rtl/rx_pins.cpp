#include "nvlsim/hardware/rtl/rx_pins.h"

namespace nvlsim {

RxPins::RxPins(Block& block, Channel& inbound, TracerRelay& tracers, Observer observer)
    : inbound_(inbound),
      tracers_(tracers),
      observer_(std::move(observer)),
      valid_(block.pin("rx_valid_i", 1)),
      header_(block.pin("rx_header_i", 1)),
      length_(block.pin("rx_length_i", 5)),
      flit_(block.pin("rx_flit_i", kFlitBits)),
      message_(block.pin("rx_message_i", 5)),
      message_lanes_(block.pin("rx_message_lanes_i", kMaxLanes)),
      message_rate_step_(block.pin("rx_message_rate_step_i", 2)),
      lock_lost_(block.pin("rx_lock_lost_i", 1)),
      lock_request_(block.pin("lock_request_o", 1)),
      lock_done_(block.pin("lock_done_i", 1)),
      lock_lanes_(block.pin("lock_lanes_i", kMaxLanes)) {}

void RxPins::take_arrivals_before(Time end) {
  while (next_arrival() < end) {
    if (inbound_.lock_loss_due() < inbound_.next_arrival()) {
      symbols_.push({inbound_.lock_loss_due(), Symbol::Kind::LockLoss});
      inbound_.acknowledge_lock_loss();
    } else {
      Frame& frame = inbound_.front();
      frame.is_message() ? take_message(frame) : take_flits(frame);
      inbound_.pop();
    }
  }
}

void RxPins::drive(Time now, bool may_present) {
  using enum Symbol::Kind;
  take_arrivals_before(now + 1);
  Symbol symbol;
  if (may_present && symbols_.next_time() <= now) {
    symbol = symbols_.front();
    symbols_.pop();
  }
  valid_.set(symbol.kind == Header || symbol.kind == Body);
  header_.set(symbol.kind == Header);
  length_.set(symbol.length_flits);
  flit_.set(symbol.flit);
  message_.set(index(symbol.message.kind));
  message_lanes_.set(symbol.message.format.lanes);
  message_rate_step_.set(symbol.message.format.rate_step);
  lock_lost_.set(symbol.kind == LockLoss);
  lock_done_.set(locked_lanes_.has_value());
  lock_lanes_.set(locked_lanes_.value_or(0));
}

void RxPins::sample(std::uint8_t rate_step, Time now) {
  const bool answered = std::exchange(locked_lanes_, std::nullopt).has_value();
  if (lock_request_.is_high() && !answered) locked_lanes_ = inbound_.lock(rate_step, now);
}

void RxPins::take_flits(Frame& frame) {
  const int flits = frame.flits();
  const bool is_packet = frame.link.kind == FrameKind::Packet;
  const Verdict verdict = inbound_.receive(frame, flits);
  failed_frames_ += verdict == Verdict::Good ? 0 : 1;
  observer_(frame, verdict);
  if (is_packet) tracers_.heard(inbound_.received_flits()[0], frame.packet.tracer);
  for (int n = 0; n < flits; ++n) {
    const auto kind = n == 0 ? Symbol::Kind::Header : Symbol::Kind::Body;
    symbols_.push({inbound_.arrival_of(frame.slot + n), kind, flits, inbound_.received_flits()[n]});
  }
}

void RxPins::take_message(const Frame& frame) {
  const bool sends_flits = frame.link.kind == FrameKind::Sync;
  const bool flits_stopped = std::exchange(partner_sends_flits_, sends_flits) && !sends_flits;
  if (inbound_.receive_message(frame)) {
    observer_(frame, Verdict::Good);
    symbols_.push({.time = frame.time, .kind = Symbol::Kind::Message, .message = frame.message});
  }
  if (flits_stopped) symbols_.push({frame.time, Symbol::Kind::LockLoss});
}

PortCounts RxPins::counts(Time now) {
  // What is left are the errors on plain idle flits, which the channel draws in bulk.
  PortCounts counts = inbound_.counts(now);
  counts.crc_flit_errors -= failed_frames_ - counts.malformed_packets_rx;
  return counts;
}

}  // namespace nvlsim
