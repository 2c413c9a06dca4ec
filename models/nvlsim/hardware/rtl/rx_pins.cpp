#include "nvlsim/hardware/rtl/rx_pins.h"
#include "nvlsim/hardware/rtl/broken_pin_rule.h"

namespace nvlsim {

RxPins::RxPins(Block& block, const LinkParameters& link, Channel& inbound, TracerRelay& tracers,
               Observer observer)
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
      lock_lanes_(block.pin("lock_lanes_i", kMaxLanes)),
      rejected_(link.replay.unit == RetryUnit::Codeword ? &block.pin("rx_rejected_i", 1) : nullptr),
      credits_lost_(block.optional_pin("rx_credits_lost_i")),
      crc_(link.crc_polynomial) {}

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
  if (rejected_ != nullptr) rejected_->set(symbol.is_rejected);
  if (credits_lost_ != nullptr) {
    credits_lost_->set(symbol.lacks_credits);
  } else if (symbol.lacks_credits) {
    throw BrokenPinRule("has no port rx_credits_lost_i, which a lost_credits fault needs");
  }
  message_.set(index(symbol.message.kind));
  message_lanes_.set(symbol.message.locked_lanes);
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
  failed_frames_ += verdict == Verdict::BadCrc ? 1 : 0;
  observer_(frame, verdict);
  const ProtocolFaults& faults = std::prev(faults_.upper_bound(frame.time))->second;
  const FrameFlits& received = inbound_.received_flits();
  const Flit header = verdict == Verdict::Good ? with_faults(received[0], frame, faults) : received[0];
  if (is_packet) tracers_.heard(header, frame.packet.tracer);
  symbols_.push({.time = inbound_.arrival_of(frame.slot),
                 .kind = Symbol::Kind::Header,
                 .length_flits = flits,
                 .flit = header,
                 .is_rejected = verdict == Verdict::RejectedCodeword,
                 .lacks_credits = faults.loses_credits});
  for (int n = 1; n < flits; ++n)
    symbols_.push({inbound_.arrival_of(frame.slot + n), Symbol::Kind::Body, flits, received[n]});
}

/// A CRC is linear, so it stays good when that of the change is added to it.
Flit RxPins::with_faults(Flit header, Frame frame, const ProtocolFaults& faults) {
  if (!faults.loses_acks) last_ack_ = frame.link.ack;
  if (!faults.loses_acks && !faults.poisons) return header;
  FrameFlits as_sent;
  FrameFlits changed;
  encode_frame(frame, as_sent);
  frame.link.ack = last_ack_;
  if (faults.poisons && frame.packet.data_flits > 0) frame.packet.poisoned = true;
  encode_frame(frame, changed);
  return header ^ crc_.seal(0, as_sent[0] ^ changed[0]);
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
