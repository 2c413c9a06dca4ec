#include "nvlsim/link/link_end.h"

#include <utility>

namespace nvlsim {
namespace {

constexpr std::size_t kMostCalmPackets = 512;

}  // namespace

LinkEnd::LinkEnd(const LinkConfig& config, PortBuffers& buffers, Channel& inbound)
    : buffers_(buffers),
      inbound_(inbound),
      wire_(config.wire),
      feedback_(config.link.replay.ack_delay, buffers.releases, config.total_mask(kSequenceBits)),
      receiver_(config, buffers.arrivals, feedback_, counts_),
      transmitter_(config, buffers, feedback_, counts_),
      link_(config.link),
      training_(link_, *this, counts_) {
  training_.reset(0);
  timers_due_ = training_.next_due();
}

Time LinkEnd::next_due() {
  transmitter_.plan();
  return earliest_of(inbound_.next_arrival(), receiver_.verdict_due(), transmitter_.due(),
                     housekeeping_due());
}

[[gnu::flatten]] void LinkEnd::advance(Time end) {
  const Time start = next_due();
  if (start < end && run_calmly(start, end) < end) run_with_care(end);
}

/// Most of the time every header is good and says nothing that the transmitter waits for. The receiver can
/// then run ahead and the transmitter follow, each in a short loop of its own, with the very result of taking
/// turns frame by frame. Returns how far that went.
Time LinkEnd::run_calmly(Time start, Time end) {
  if (outbound_ == nullptr || outbound_->has_had_an_escape() || !up_ || receives_with_care_ ||
      !receiver_.is_in_step())
    return start;
  end = transmitter_.free_until(start, earliest_of(end, housekeeping_due(), inbound_.clean_until()));
  if (end <= start) return start;
  std::array<Time, kMostCalmPackets> acceptances;
  receive_calmly(end, acceptances);
  end = earliest_of(end, inbound_.next_arrival(), receiver_.verdict_due());
  transmitter_.run_freely(end, acceptances.data(), *outbound_);
  return end;
}

/// Stops at the first frame that is more than a packet or an idle flit.
void LinkEnd::receive_calmly(Time end, std::span<Time> acceptances) {
  // A packet is accepted when the next header arrives, which is known as soon as it is opened.
  acceptances[0] = receiver_.verdict_due();
  bool is_open = acceptances[0] != kNever;
  std::uint32_t opened = is_open ? 1 : 0;
  Crossing crossing = inbound_.begin_crossing();
  const Frame* last = nullptr;
  for (; inbound_.next_arrival() < end; inbound_.pop()) {
    const Frame& frame = inbound_.front();
    if (frame.link.stomp || frame.link.kind > FrameKind::Packet || opened + 1 == acceptances.size())
        [[unlikely]]
      break;
    last = &frame;
    transmitter_.hear_credits_ahead(frame.link, 0);
    is_open = frame.link.kind == FrameKind::Packet;
    if (is_open) {
      const int flits = frame.packet.wire_flits();
      crossing.add(frame.slot, flits);
      receiver_.open_fresh_packet(frame.packet, frame.time,
                                  acceptances[opened++] = inbound_.arrival_of(frame.slot + flits));
    } else {
      crossing.add(frame.slot, 1);
      transmitter_.hear_credits_ahead(frame.link, 1);
    }
  }
  const std::uint32_t accepted = opened - (is_open ? 1 : 0);
  acceptances[accepted] = kNever;
  if (last == nullptr) return;
  inbound_.pass(crossing);
  receiver_.close_packets(accepted, !is_open);
  transmitter_.hear_ack_ahead(last->link.ack);
}

void LinkEnd::run_with_care(Time end) {
  for (;;) {
    const Time chore = housekeeping_due();
    const Time now = std::min(chore, run_flits(std::min(end, chore)));
    if (now >= end) return;
    keep_house(now);
  }
}

/// Sends and receives flits until `end`, or until something else has to be done, and returns when that is.
[[gnu::flatten]] Time LinkEnd::run_flits(Time end) {
  for (;;) {
    const Time arrival = inbound_.next_arrival();
    const Time departure = transmitter_.due();
    const Time now = std::min(arrival, departure);
    if (now >= end || receiver_.verdict_due() < now) return std::min(now, receiver_.verdict_due());
    if (arrival == now) {
      Frame& frame = inbound_.front();
      if (frame.link.kind >= FrameKind::Training) [[unlikely]]
        return now;
      receive_flits(frame);
      inbound_.pop();
    } else if (!transmit(now)) [[unlikely]] {
      return now;
    }
  }
}

void LinkEnd::prefetch_queues() const {
  inbound_.prefetch_to_receive();
  transmitter_.replay_buffer().prefetch();
}

void LinkEnd::stomp(Vc vc) {
  if (!is_out_of_service_) transmitter_.stomp(vc);
}

void LinkEnd::foresee_replay_limit(Time at, bool fruitless) {
  training_.foresee_replay_limit(at, fruitless);
  timers_due_ = std::min(timers_due_, at);
}

void LinkEnd::command(LinkState state, Time at) {
  post(at, Source::Manager, [this, state](Time now) { force(state, Trigger::Command, now); });
}

void LinkEnd::post(Time at, Source source, Chore chore) {
  chores_.emplace(std::pair(at, source), std::move(chore));
  timers_due_ = std::min(timers_due_, at);
}

void LinkEnd::suffer_inbound(const Upsets& upsets) {
  upsets_ = upsets;
  receives_with_care_ = is_monitored_ || upsets != Upsets{};
}

void LinkEnd::warm(const HeatReading& reading, Time now) {
  inbound_.set_heat_bers(reading.bers, now);
  for (LinkMonitor* monitor : state_monitors_) monitor->on_heat(reading, now);
}

void LinkEnd::announce_alarm(Count errors, Time now) {
  for (LinkMonitor* monitor : state_monitors_) monitor->on_alarm(errors, now);
}

PortCounts LinkEnd::counts(Time now) {
  PortCounts counts = inbound_.counts(now);
  receiver_.leave_out_open_packet(counts += counts_);
  return counts;
}

void LinkEnd::receive_flits(Frame& frame) {
  const int flits = frame.flits();
  const Verdict verdict = inbound_.receive(frame, flits);
  if (receives_with_care_ || !up_ || verdict != Verdict::Good) [[unlikely]]
    return receive_with_care(frame, verdict);
  accept(frame, flits);
  transmitter_.hear(frame.link, frame.time);
}

void LinkEnd::receive_with_care(Frame& frame, Verdict verdict) {
  if (upsets_.poisons && frame.link.kind == FrameKind::Packet && frame.packet.data_flits > 0)
    frame.packet.poisoned = true;
  show_received(frame, verdict);
  if (!up_ || verdict != Verdict::Good) return on_bad_header(verdict, frame.time);
  accept(frame, frame.flits());
  transmitter_.hear_in_part(frame.link, !upsets_.loses_acks, !upsets_.loses_credits, frame.time);
}

void LinkEnd::accept(const Frame& frame, int flits) {
  receiver_.close_packet(frame.link.stomp, frame.time);
  if (frame.link.kind == FrameKind::Packet) {
    receiver_.open_packet(frame.packet, frame.time, inbound_.arrival_of(frame.slot + flits));
  } else if (frame.link.kind == FrameKind::Marker) [[unlikely]] {
    receiver_.restart_count(frame.link, frame.time);
  }
}

void LinkEnd::show_received(const Frame& frame, Verdict verdict) {
  for (LinkMonitor* monitor : frame_monitors_) monitor->on_received(*this, frame, verdict);
}

void LinkEnd::receive_message(const Frame& frame) {
  const bool sends_flits = frame.link.kind == FrameKind::Sync;
  const bool flits_stopped = std::exchange(partner_sends_flits_, sends_flits) && !sends_flits;
  if (inbound_.receive_message(frame)) {
    show_received(frame, Verdict::Good);
    training_.hear(frame.message, frame.time);
  }
  if (flits_stopped) training_.raise(Trigger::LockLost, frame.time);
}

void LinkEnd::on_bad_header(Verdict verdict, Time now) {
  if (!up_) return;
  // One request for each error: should it or its answer be lost, the sender's timeout steps in.
  if (verdict == Verdict::RejectedCodeword && !receiver_.is_discarding()) transmitter_.request_retry(now);
  receiver_.lose_track(now);
  transmitter_.miss_header(now);
}

bool LinkEnd::transmit(Time now) {
  const std::size_t sent_before = is_monitored_ ? wire_.size() : 0;
  if (!transmitter_.transmit(now)) return false;
  if (is_monitored_ && wire_.size() > sent_before) [[unlikely]] {
    for (LinkMonitor* monitor : frame_monitors_) monitor->on_sent(*this, wire_.back());
  }
  return true;
}

Time LinkEnd::housekeeping_due() const {
  const Time due = std::min(timers_due_, inbound_.lock_loss_due());
  if (!watches_queue_) [[likely]]
    return due;
  const bool backlog = state() == LinkState::Sleep && !transmitter_.replay_buffer().empty();
  return std::min(due, std::max(last_change_, backlog ? 0 : buffers_.first_ready()));
}

void LinkEnd::keep_house(Time now) {
  if (now == inbound_.next_arrival() && inbound_.front().link.kind >= FrameKind::Training) {
    receive_message(inbound_.front());
    inbound_.pop();
  } else if (now == receiver_.verdict_due() && now != inbound_.next_arrival()) {
    receiver_.lose_track(now);
  } else if (up_ && transmitter_.is_stuck()) {
    training_.raise(Trigger::ReplayLimit, now);
  } else if (now == inbound_.lock_loss_due()) {
    inbound_.acknowledge_lock_loss();
    training_.raise(Trigger::LockLost, now);
  } else if (now == training_.next_due()) {
    training_.on_timer(now);
  } else if (now == idle_check_due_) {
    rest_if_idle(now);
  } else if (now == next_chore()) {
    chores_.extract(chores_.begin()).mapped()(now);
  } else if (!is_out_of_service_) {
    training_.raise(Trigger::Traffic, now);
  } else {
    // A dead link takes with it whatever is sent its way.
    for (Vc vc = 0; vc < kVcs; ++vc) {
      for (; buffers_.first_ready(1U << vc) <= now; ++counts_.discards_tx) buffers_.depart(vc, now);
    }
    transmitter_.plan();
  }
  timers_due_ = std::min({training_.next_due(), idle_check_due_, next_chore()});
}

void LinkEnd::rest_if_idle(Time now) {
  const bool has_work = !transmitter_.replay_buffer().empty() || buffers_.first_ready() <= now;
  idle_check_due_ = (has_work ? now : transmitter_.last_busy()) + link_.power.idle_threshold;
  if (idle_check_due_ > now) return;
  training_.raise(link_.power.when_idle == IdlePolicy::Sleep ? Trigger::IdleToSleep : Trigger::IdleToNarrow,
                  now);
}

void LinkEnd::send(const TrainingMessage& message, Time now) {
  // The transmitter's Sync, and the flits behind it, say Up all the time.
  if (message.kind == MessageKind::Up) return;
  wire_.push_back({.time = now, .link = {.kind = FrameKind::Training}, .message = message});
  for (LinkMonitor* monitor : frame_monitors_) monitor->on_sent(*this, wire_.back());
}

bool LinkEnd::made_progress() {
  const ReplayBuffer& replay = transmitter_.replay_buffer();
  const bool acknowledged =
      std::exchange(acknowledged_at_recovery_, replay.acknowledged()) != replay.acknowledged();
  return acknowledged || (replay.empty() && !transmitter_.is_stuck());
}

void LinkEnd::on_change(const StateChange& change) {
  using enum LinkState;
  if (change.from == Active && change.to == Active) return;
  if (change.trigger == Trigger::ReplayLimit) ++counts_.integrity_errors;
  const bool was_up = std::exchange(up_, kCarriesTraffic.has(change.to));
  if (up_) {
    was_up ? transmitter_.change_format(format(), change.time) : transmitter_.start(format(), change.time);
  } else if (was_up) {
    transmitter_.stop(change.time);
    receiver_.lose_track(change.time);
  }
  last_change_ = change.time;
  // The sources have long since sent those packets another way.
  if (change.to == Off) transmitter_.void_backlog();
  is_out_of_service_ = !up_ && (is_out_of_service_ || SetOf{Off, Fault}.has(change.to));
  watches_queue_ = is_out_of_service_ || SetOf{SingleLane, Sleep}.has(change.to);
  const bool may_rest = change.to == Active && link_.power.when_idle != IdlePolicy::StayActive;
  idle_check_due_ = may_rest ? change.time + link_.power.idle_threshold : kNever;
  for (LinkMonitor* monitor : state_monitors_) monitor->on_change(*this, change);
}

}  // namespace nvlsim
