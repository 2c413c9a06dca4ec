#include "nvlsim/hardware/link/transmitter.h"

#include <utility>

namespace nvlsim {

Transmitter::Transmitter(const LinkConfig& config, PortBuffers& buffers, Feedback& feedback,
                         PortCounts& counts, FrameList& wire)
    : timeout_(config.link.replay.timeout),
      has_nvlink_format_(has_nvlink_format(config.link)),
      sends_feedback_apart_(config.link.framing.feedback == FeedbackPath::Separate),
      scheduler_(config.weights),
      replay_(config.link.replay.depth_flits, config.sequence_mask()),
      credits_(config.link.credits, config.credit_mask(), config.link.virtual_channels,
               config.link.framing.max_payload_bytes / kFlitBytes),
      buffers_(buffers),
      feedback_(feedback),
      counts_(counts),
      wire_(&wire),
      link_(config.link),
      block_(fec_block(link_)),
      framing_(link_),
      framer_(framing_),
      block_slots_(block_.flits * kFlitBytes / framing_.slot_bytes()) {}

void Transmitter::start(LineFormat format, LaneMask locked_lanes, Time now) {
  // The last training message is still on its way out.
  earliest_ = std::max(wire_free_, now + kMessageTime);
  fruitless_replays_ = unanswered_polls_ = 0;
  format_ = next_format_ = format;
  locked_lanes_ = locked_lanes;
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
  gaps_to_ask_for_.pop(gaps_to_ask_for_.size());
  asked_for_.pop(asked_for_.size());
  plan();
}

void Transmitter::hold(bool held, Time now) {
  held_vcs_ = held ? (1U << kMaxVcs) - 1 : 0;
  unblock(now);
}

bool Transmitter::transmit(Time now) {
  earliest_ = now;
  if (now >= timer_due_ || urgent_ > kCrc) [[unlikely]] {
    check_timers(now);
    if (is_stuck()) return false;
  }
  // NOLINTNEXTLINE(bugprone-branch-clone): feedback goes first where no packet can carry it, and else last.
  if (sends_feedback_apart_ && (urgent_ & ~kResend) == 0 && feedback_.due() <= now) [[unlikely]] {
    send_header(FrameKind::Idle, now);
  } else if (urgent_ > kCrc) [[unlikely]] {
    send_urgent(now);
  } else if (const unsigned eligible = eligible_vcs(now); eligible != 0) {
    send_packet(commit_new_packet(scheduler_.pick(eligible), now), replay_.sent(), now);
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

void Transmitter::react(const LinkHeader& header, ReplayBuffer::Progress progress, bool relieved, Time now) {
  const bool acknowledged = progress > ReplayBuffer::Progress::None;
  unanswered_polls_ = 0;
  if (acknowledged) fruitless_replays_ = 0;
  if (progress == ReplayBuffer::Progress::BeyondReplay) demand(kMarker, now);
  if (header.kind == FrameKind::RetryRequest)
    header.missing_packets == 0 ? replay(now)
                                : resend_gap({header.next_sequence, header.missing_packets}, now);
  if (blocked_vcs_ != 0 && (relieved || acknowledged)) unblock(now);
}

void Transmitter::on_partial_header(LinkHeader header, bool with_ack, bool with_credits, Time now) {
  if (!with_ack) header.ack = replay_.acknowledged();
  if (with_credits) return on_header(header, now);
  // Only the totals answer a poll.
  const int polls = unanswered_polls_;
  react(header, replay_.acknowledge(header.ack), false, now);
  unanswered_polls_ = polls;
  on_header_lost(now);
}

void Transmitter::on_header_lost(Time now) {
  credits_.doubt_all();
  if (blocked_vcs_ != 0) arm_poll(now);
  plan();
}

void Transmitter::request_retry(Gap gap, Time now) {
  if (gap.packets == 0) return;
  gaps_to_ask_for_.push(gap);
  demand(kRetryRequest, now);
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
  ++(counts_.*replay_counter(link_));
  if (streaks_ != nullptr && !replay_.empty() && fruitless_replays_ < std::ssize(*streaks_))
    ++(*streaks_)[fruitless_replays_];
  if (!replay_.empty()) ++fruitless_replays_;
  marker_is_replay_ = true;
  if (link_.replay.scheme == RetryScheme::GoBackN) {
    replay_.rewind();
  } else {
    // The marker makes the far end name all that it lacks.
    replay_.mark_sent(0, now);
  }
  demand(kMarker, now);
}

void Transmitter::resend_gap(Gap gap, Time now) {
  ++(counts_.*replay_counter(link_));
  for (std::uint32_t n = 0; n < gap.packets; ++n)
    asked_for_.push((gap.first_sequence + n) & kWideSequenceMask);
  demand(kResend, now);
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
    send_marker(now);
  } else {
    send_retry_request(now);
  }
}

void Transmitter::send_marker(Time now) {
  urgent_ &= ~kMarker;
  if (const RetryUnit unit = link_.replay.unit;
      marker_is_replay_ && (unit == RetryUnit::Codeword || unit == RetryUnit::Flits)) {
    // A retry begins with a fresh one.
    const std::int64_t unit_slots = unit == RetryUnit::Codeword ? block_slots_ : link_.framing.flit_bytes;
    now = clock_.start_of((clock_.first_slot_from(now) + unit_slots - 1) / unit_slots * unit_slots);
  }
  LinkHeader& marker = send_header(FrameKind::Marker, now).link;
  marker.next_sequence = replay_.sequence_at(replay_.sent()) & kWideSequenceMask;
  marker.is_replay = std::exchange(marker_is_replay_, false);
  plan_resending();
}

void Transmitter::send_retry_request(Time now) {
  LinkHeader& nack = send_header(FrameKind::RetryRequest, now).link;
  if (!gaps_to_ask_for_.empty()) {
    Gap& gap = gaps_to_ask_for_.front();
    const auto packets = static_cast<std::uint8_t>(std::min<std::uint32_t>(gap.packets, kMostMissingPackets));
    nack.next_sequence = gap.first_sequence & kWideSequenceMask;
    nack.missing_packets = packets;
    gap = {gap.first_sequence + packets, gap.packets - packets};
    if (gap.packets == 0) gaps_to_ask_for_.pop();
  }
  if (gaps_to_ask_for_.empty()) urgent_ &= ~kRetryRequest;
}

void Transmitter::send_sync(Time now) {
  urgent_ &= ~kSync;
  // Faster flits must not catch up with the slower ones before them.
  const Time origin = now + std::max<Time>(0, flit_delay(link_, format_) - flit_delay(link_, next_format_));
  format_ = next_format_;
  clock_ = SlotClock(origin, slot_time_ps(link_, format_));
  free_slot_ = 0;
  framer_.restart();
  resent_blocks_.restart();
  earliest_ = wire_free_ = origin;
  timeout_ = replay_timeout(link_, format_);
  wire_->push({.time = origin,
               .link = {.kind = FrameKind::Sync},
               .message = {MessageKind::Up, format_, locked_lanes_}});
}

void Transmitter::plan_resending() {
  urgent_ = replay_.has_unsent() || !asked_for_.empty() ? urgent_ | kResend : urgent_ & ~kResend;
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

void Transmitter::count_new(const Outgoing& outgoing, Time now) {
  const Packet& packet = outgoing.packet;
  const int bytes = has_nvlink_format_ ? packet.wire_flits() * kFlitBytes : framing_.packet_bytes(packet);
  counts_.raw_tx_bytes += bytes;
  if (packet.data_flits == 0) counts_.dataless_tx_bytes += bytes;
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
  count_new(outgoing, now);
  credits_.take(packet);
  page_ = packet.address >> kPageBits;
  buffers_.depart(vc, now);
  packet_due_ = buffers_.first_ready(~blocked_vcs_);
  replay_.add(packet);
  return packet;
}

/// `packet` is the replay buffer's at `position`, or its original.
const Frame& Transmitter::send_packet(const Packet& packet, std::uint32_t position, Time now) {
  const auto stall_cause = stall_.cause;
  end_stall(now);
  Frame& frame = send_header(FrameKind::Packet, now, &packet);
  replay_.mark_sent(position, wire_free_);
  frame.packet.assign(packet);
  if (has_nvlink_format_) [[likely]] {
    urgent_ |= kCrc;
    // The receiver learns of a stomp from the next header, as it would from hardware.
    if (packet.stomped) [[unlikely]] {
      stomp_last_ = true;
      frame.packet.stomped = false;
    }
  } else {
    frame.link.next_sequence = replay_.sequence_at(position) & kWideSequenceMask;
  }
  // Another channel's packet only interrupts a stall.
  if (blocked_vcs_ != 0) [[unlikely]]
    stall_ = {stall_cause, wire_free_};
  timer_due_ = std::min(timer_due_, wire_free_ + timeout_);
  return frame;
}

void Transmitter::resend_packet(Time now) {
  std::uint32_t position = replay_.sent();
  if (!asked_for_.empty()) {
    position = replay_.position_of(asked_for_.front());
    asked_for_.pop();
    // It has been acknowledged since, or a rewind will come to it.
    if (position >= replay_.sent()) return;
  }
  count_resent(send_packet(replay_[position], position, now));
}

void Transmitter::count_resent(const Frame& frame) {
  resent_bytes_ += framing_.packet_bytes(frame.packet);
  counts_.replayed_flits_tx += resent_bytes_ / kFlitBytes;
  resent_bytes_ %= kFlitBytes;
  counts_.plr_resent_codewords += resent_blocks_.add(frame.slot, free_slot_, block_slots_) * block_.codewords;
}

/// Begins a frame in the first slot from `now` on.
Frame& Transmitter::send_header(FrameKind kind, Time now, const Packet* packet) {
  if (now != wire_free_) {
    free_slot_ = clock_.first_slot_from(now);
    wire_free_ = clock_.start_of(free_slot_);
  }
  if (!has_nvlink_format_) [[unlikely]]
    return send_in_bytes(kind, packet);
  return begin_frame(kind, free_slot_ + (packet != nullptr ? packet->wire_flits() : 1), true);
}

Frame& Transmitter::send_in_bytes(FrameKind kind, const Packet* packet) {
  const Framer::Place place = framer_.place(kind, packet, free_slot_);
  wire_free_ = clock_.start_of(free_slot_ = place.slots.first);
  counts_.framing_tx_bytes += place.framing_bytes;
  Frame& frame = begin_frame(kind, place.slots.end, packet == nullptr || !sends_feedback_apart_);
  frame.link.shares_frame = place.shares_frame;
  return frame;
}

Frame& Transmitter::begin_frame(FrameKind kind, std::int64_t end_slot, bool with_feedback) {
  Frame& frame = wire_->append(wire_free_);
  frame.slot = free_slot_;
  // The slot is stale, and a stuck lane damages bits by their values.
  frame.link = {.kind = kind, .stomp = std::exchange(stomp_last_, false)};
  if (with_feedback) feedback_.write(frame.link, kind, earliest_);
  earliest_ = wire_free_ = clock_.start_of(free_slot_ = end_slot);
  urgent_ &= ~kCrc;
  counts_.control_flits_tx += kind == FrameKind::Packet ? 0 : 1;
  return frame;
}

}  // namespace nvlsim
