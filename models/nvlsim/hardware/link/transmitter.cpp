#include "nvlsim/hardware/link/transmitter.h"

#include <utility>

namespace nvlsim {

Transmitter::Transmitter(const LinkConfig& config, PortBuffers& buffers, Feedback& feedback,
                         PortCounts& counts, FrameList& wire)
    : timeout_(config.link.replay.timeout),
      scheduler_(config.weights),
      replay_(config.link.replay.depth_flits, config.total_mask(kSequenceBits)),
      credits_(config.link.credits, config.total_mask(kCreditBits)),
      buffers_(buffers),
      feedback_(feedback),
      counts_(counts),
      wire_(wire),
      link_(config.link),
      block_(fec_block(link_)) {}

void Transmitter::start(LineFormat format, Time now) {
  // The last training message is still on its way out.
  earliest_ = std::max(wire_free_, now + kMessageTime);
  fruitless_replays_ = unanswered_polls_ = 0;
  format_ = next_format_ = format;
  replay_.rewind();
  demand(kSync | kMarker, now);
}

void Transmitter::change_format(LineFormat format, Time now) {
  if (format == std::exchange(next_format_, format)) return;
  demand(kSync, now);
}

void Transmitter::stop(Time now) {
  end_stall(now);
  earliest_ = poll_due_ = kNever;
  urgent_ = 0;
  blocked_vcs_ = held_vcs_;
  stomp_last_ = marker_is_replay_ = false;
  plan();
}

void Transmitter::hold(bool held, Time now) {
  held_vcs_ = held ? (1U << kVcs) - 1 : 0;
  unblock(now);
}

bool Transmitter::transmit(Time now) {
  earliest_ = now;
  if (now >= timer_due_ || urgent_ > kCrc) [[unlikely]] {
    check_timers(now);
    if (is_stuck()) return false;
  }
  if (urgent_ > kCrc) [[unlikely]] {
    send_urgent(now);
  } else if (const unsigned eligible = eligible_vcs(now); eligible != 0) {
    send_packet(commit_new_packet(scheduler_.pick(eligible), now), now);
  } else if (urgent_ != 0 || feedback_.due() <= now) {
    send_header(FrameKind::Idle, now);
  }
  return true;
}

Time Transmitter::unhindered_until(Time start, Time end) {
  const bool is_hindered = (urgent_ & ~kCrc) != 0 ||
                           (blocked_vcs_ | fruitless_replays_ | unanswered_polls_) != 0 ||
                           stall_.cause != nullptr || credits_.in_doubt();
  if (is_hindered) return start;
  if (timer_due_ < end) update_timer();
  end = earliest_of(end, timer_due_, start + timeout_);
  if (packet_due_ >= end) return end;
  int assured_flits = replay_.room_flits();
  for_each_vc(buffers_.used_vcs(),
              [&](Vc vc) { assured_flits = std::min(assured_flits, credits_.assured_flits(vc)); });
  // The last packet may begin just before that time.
  return std::min(
      end, std::max(earliest_, packet_due_) + (assured_flits - kMaxPacketFlits - 1) * clock_.whole_slot());
}

void Transmitter::react(FrameKind kind, ReplayBuffer::Progress progress, bool relieved, Time now) {
  const bool acknowledged = progress > ReplayBuffer::Progress::None;
  unanswered_polls_ = 0;
  if (acknowledged) fruitless_replays_ = 0;
  if (progress == ReplayBuffer::Progress::BeyondReplay) demand(kMarker, now);
  if (kind == FrameKind::RetryRequest) replay(now);
  if (blocked_vcs_ != 0 && (relieved || acknowledged)) unblock(now);
}

void Transmitter::on_partial_header(LinkHeader header, bool with_ack, bool with_credits, Time now) {
  if (!with_ack) header.ack = replay_.acknowledged();
  if (with_credits) return on_header(header, now);
  // Only the totals answer a poll.
  const int polls = unanswered_polls_;
  react(header.kind, replay_.acknowledge(header.ack), false, now);
  unanswered_polls_ = polls;
  on_header_lost(now);
}

void Transmitter::on_header_lost(Time now) {
  credits_.doubt_all();
  if (blocked_vcs_ != 0) arm_poll(now);
  plan();
}

void Transmitter::stomp(Vc vc) {
  OutputQueue& queue = buffers_.output(vc);
  for (std::size_t n = queue.size(); n-- > 0;) {
    if (queue[n].entered == kNever) continue;
    queue[n].packet.stomped = true;
    return;
  }
  if (!replay_.empty() && (earliest_ == kNever || (urgent_ & kCrc) != 0)) {
    Packet& packet = replay_.newest();
    packet.stomped = true;
    stomp_last_ = (urgent_ & kCrc) != 0;
    counts_.data_tx_bytes -= packet.data_flits * kFlitBytes;
    --counts_.packets_tx;
  }
}

void Transmitter::demand(unsigned what, Time now) {
  urgent_ |= what;
  earliest_ = std::max(earliest_, now);
}

/// ACKs only ever move the timeout later, so the timer is left as it is and looked at again when it goes off.
void Transmitter::check_timers(Time now) {
  if (now >= replay_.waiting_since() + timeout_) replay(now);
  if (now >= poll_due_) poll(now);
  update_timer();
}

void Transmitter::update_timer() { timer_due_ = std::min(replay_.waiting_since() + timeout_, poll_due_); }

void Transmitter::arm_poll(Time now) {
  poll_due_ = std::min(poll_due_, now + timeout_);
  timer_due_ = std::min(timer_due_, poll_due_);
}

void Transmitter::replay(Time now) {
  ++(link_.replay.unit == RetryUnit::Packet ? counts_.replays_tx : counts_.plr_retries);
  if (streaks_ != nullptr && !replay_.empty() && fruitless_replays_ < std::ssize(*streaks_))
    ++(*streaks_)[fruitless_replays_];
  if (!replay_.empty()) ++fruitless_replays_;
  marker_is_replay_ = true;
  replay_.rewind();
  demand(kMarker, now);
}

/// A marker makes the far end repeat all its credit totals.
void Transmitter::poll(Time now) {
  poll_due_ = kNever;
  if (blocked_vcs_ == 0 || !credits_.in_doubt()) return;
  poll_due_ = now + timeout_;
  // While packets await their ACK, either that or their replay brings the totals.
  if (!replay_.empty()) return;
  ++unanswered_polls_;
  demand(kMarker, now);
}

void Transmitter::unblock(Time now) {
  blocked_vcs_ = held_vcs_;
  earliest_ = std::max(earliest_, now);
  plan();
}

void Transmitter::end_stall(Time now) {
  stall_.count_until(now, counts_);
  stall_.cause = nullptr;
}

void Transmitter::send_urgent(Time now) {
  if ((urgent_ & ~kCrc) == kResend) {
    resend_packet(now);
    plan_resending();
  } else if ((urgent_ & kCrc) != 0) {
    // The last packet gets a flit of its own, so that its errors cannot take the marker with them.
    send_header(FrameKind::Idle, now);
  } else if ((urgent_ & kSync) != 0) {
    send_sync(now);
  } else if ((urgent_ & kMarker) != 0) {
    urgent_ &= ~kMarker;
    if (link_.replay.unit == RetryUnit::Codeword && marker_is_replay_) {
      // A retry begins with a fresh codeword.
      const std::int64_t slot = clock_.first_slot_from(now);
      now = clock_.start_of((slot + block_.flits - 1) / block_.flits * block_.flits);
    }
    LinkHeader& marker = send_header(FrameKind::Marker, now).link;
    marker.next_sequence = replay_.next_sequence() & kWideTotalMask;
    marker.is_replay = std::exchange(marker_is_replay_, false);
    plan_resending();
  } else {
    urgent_ &= ~kRetryRequest;
    send_header(FrameKind::RetryRequest, now);
  }
}

void Transmitter::send_sync(Time now) {
  urgent_ &= ~kSync;
  // Faster flits must not catch up with the slower ones before them.
  const Time origin = now + std::max<Time>(0, flit_delay(link_, format_) - flit_delay(link_, next_format_));
  format_ = next_format_;
  clock_ = SlotClock(origin, flit_time_ps(link_, format_));
  free_slot_ = 0;
  last_resent_block_ = -1;
  earliest_ = wire_free_ = origin;
  timeout_ = replay_timeout(link_, format_);
  wire_.push({.time = origin, .link = {.kind = FrameKind::Sync}, .message = {MessageKind::Up, format_}});
}

void Transmitter::plan_resending() {
  urgent_ = replay_.has_unsent() ? urgent_ | kResend : urgent_ & ~kResend;
}

unsigned Transmitter::eligible_vcs(Time now) {
  if (packet_due_ > now) return 0;
  unsigned eligible = 0;
  for_each_vc(buffers_.ready_vcs(now) & ~blocked_vcs_, [&](Vc vc) {
    if (may_send(vc, now)) eligible |= 1U << vc;
  });
  return eligible;
}

bool Transmitter::may_send(Vc vc, Time now) {
  Outgoing& next = buffers_.output(vc).front();
  decide_on_extension(next.packet);
  const bool has_credits = credits_.admits(next.packet);
  if (has_credits && replay_.has_room(next.packet.wire_flits())) [[likely]]
    return true;
  block(vc, has_credits ? &PortCounts::replay_stall_ps : &PortCounts::credit_stall_ps, now);
  return false;
}

void Transmitter::block(Vc vc, Count PortCounts::*cause, Time now) {
  blocked_vcs_ |= 1U << vc;
  end_stall(now);
  stall_ = {cause, now};
  if (credits_.in_doubt()) arm_poll(now);
  plan();
}

void Transmitter::decide_on_extension(Packet& packet) const {
  const bool changes_page = packet.address >> kPageBits != page_;
  // A store of one byte would hold up the copies that follow.
  if (packet.has_address_extension != changes_page) [[unlikely]]
    packet.has_address_extension = changes_page;
}

void Transmitter::count_new(const Outgoing& outgoing, int flits, Time now) {
  const Packet& packet = outgoing.packet;
  counts_.raw_tx_bytes += flits * kFlitBytes;
  if (packet.data_flits == 0) counts_.dataless_tx_bytes += flits * kFlitBytes;
  if (!packet.stomped) {
    counts_.data_tx_bytes += packet.data_flits * kFlitBytes;
    ++counts_.packets_tx;
  }
  if (outgoing.entered != kNever) ++counts_.latency_histogram[latency_bin(now - outgoing.entered)];
}

/// Moves the packet from its queue to the replay buffer.
const Packet& Transmitter::commit_new_packet(Vc vc, Time now) {
  const Outgoing& outgoing = buffers_.output(vc).front();
  const Packet& packet = outgoing.packet;
  count_new(outgoing, packet.wire_flits(), now);
  credits_.take(packet);
  page_ = packet.address >> kPageBits;
  buffers_.depart(vc, now);
  packet_due_ = buffers_.first_ready(~blocked_vcs_);
  replay_.add(packet);
  return packet;
}

/// `packet` is the replay buffer's next, or its original.
const Frame& Transmitter::send_packet(const Packet& packet, Time now) {
  const auto stall_cause = stall_.cause;
  end_stall(now);
  Frame& frame = send_header(FrameKind::Packet, now, packet.wire_flits());
  urgent_ |= kCrc;
  replay_.mark_sent(wire_free_);
  frame.packet.assign(packet);
  // The receiver learns of a stomp from the next header, as it would from hardware.
  if (packet.stomped) [[unlikely]]
    stomp_last_ = std::exchange(frame.packet.stomped, false);
  // Another channel's packet only interrupts a stall.
  if (blocked_vcs_ != 0) [[unlikely]]
    stall_ = {stall_cause, wire_free_};
  timer_due_ = std::min(timer_due_, wire_free_ + timeout_);
  return frame;
}

void Transmitter::resend_packet(Time now) {
  const Frame& frame = send_packet(replay_.next_unsent(), now);
  counts_.replayed_flits_tx += frame.flits();
  const std::int64_t last_block = (frame.slot + frame.flits() - 1) / block_.flits;
  counts_.plr_resent_codewords +=
      (last_block - std::max(last_resent_block_, frame.slot / block_.flits - 1)) * block_.codewords;
  last_resent_block_ = last_block;
}

/// Begins a frame in the first slot from `now` on.
Frame& Transmitter::send_header(FrameKind kind, Time now, int flits) {
  if (now != wire_free_) {
    free_slot_ = clock_.first_slot_from(now);
    wire_free_ = clock_.start_of(free_slot_);
  }
  Frame& frame = wire_.append(wire_free_);
  frame.slot = free_slot_;
  feedback_.write(frame.link, kind, earliest_);
  frame.link.stomp = std::exchange(stomp_last_, false);
  // The slot is stale, and a stuck lane damages bits by their values.
  frame.link.next_sequence = 0;
  frame.link.is_replay = false;
  free_slot_ += flits;
  earliest_ = wire_free_ = clock_.start_of(free_slot_);
  urgent_ &= ~kCrc;
  counts_.control_flits_tx += kind == FrameKind::Packet ? 0 : 1;
  return frame;
}

}  // namespace nvlsim
