#include "nvlsim/hardware/link/link_end.h"

#include <utility>

namespace nvlsim {
namespace {

constexpr std::size_t kMostPacketsAhead = 512;

}  // namespace

LinkEnd::LinkEnd(const LinkConfig& config, PortBuffers& buffers, Channel& inbound, FrameList& wire)
    : buffers_(buffers),
      inbound_(inbound),
      has_nvlink_format_(has_nvlink_format(config.link)),
      feedback_(config.link.replay.ack_delay, buffers.releases, config.link.virtual_channels,
                config.sequence_mask()),
      receiver_(config, buffers.arrivals, feedback_, counts_),
      transmitter_(config, buffers, feedback_, counts_, wire),
      link_(config.link),
      training_(link_, *this, counts_) {
  if (link_.replay.scheme == RetryScheme::Selective)
    reorder_ = std::make_unique<ReorderBuffer>(link_.replay.reorder_flits);
  training_.reset(0);
  timers_due_ = training_.next_due();
}

Time LinkEnd::next_due() {
  transmitter_.plan();
  transmitter_.drop_idle_timer();
  return earliest_of(inbound_.next_arrival(), receiver_.verdict_due(), transmitter_.due(), control_due());
}

[[gnu::flatten]] void LinkEnd::advance(Time end) {
  const Time start = next_due();
  if (start < end && run_fast_path(start, end) < end) run_per_frame(end);
}

/// Most of the time every header is good and says nothing that the transmitter waits for. The receiver can
/// then run ahead and the transmitter follow. They take the same steps as in run_per_frame(), and only the
/// order differs, which spares the processor guessing whose turn it is. Returns how far that went.
Time LinkEnd::run_fast_path(Time start, Time end) {
  if (!up_ || inspects_frames_ || !has_nvlink_format_ || !receiver_.is_in_step()) return start;
  end = transmitter_.unhindered_until(start, earliest_of(end, control_due(), inbound_.clean_until()));
  if (end <= start) return start;
  std::array<Time, kMostPacketsAhead> acceptances;
  receive_ahead(end, acceptances);
  end = earliest_of(end, inbound_.next_arrival(), receiver_.verdict_due());
  Acceptances next = acceptances.data();
  for (Time now = 0; (now = transmitter_.due(*next)) < end;) {
    feedback_.catch_up(next, now);
    transmitter_.transmit(now);
  }
  feedback_.catch_up(next, end);
  return end;
}

/// Stops at the first frame that is late, implausible, or more than a packet or an idle flit.
void LinkEnd::receive_ahead(Time end, std::span<Time> acceptances) {
  Time* next = acceptances.data();
  for (; inbound_.next_arrival() < end; inbound_.pop()) {
    const Frame& frame = inbound_.front();
    if (frame.link.stomp || frame.link.kind > FrameKind::Packet || receiver_.verdict_due() < frame.time ||
        next == &acceptances.back() || !transmitter_.take_totals(frame.link).is_plausible) [[unlikely]]
      break;
    const int flits = frame.flits();
    inbound_.receive_clean(frame, flits);
    *next = accept(frame, flits);
    next += *next != kNever ? 1 : 0;
  }
  *next = kNever;
}

void LinkEnd::run_per_frame(Time end) {
  for (;;) {
    const Time control = control_due();
    const Time now = std::min(control, run_flits(std::min(end, control)));
    if (now >= end) return;
    run_timers(now);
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
      if (frame.is_message()) [[unlikely]]
        return now;
      receive_flits(frame);
      inbound_.pop();
    } else if (!transmit(now)) [[unlikely]] {
      return now;
    }
  }
}

void LinkEnd::prefetch_queues() const {
  inbound_.prefetch_queue();
  transmitter_.replay_buffer().prefetch();
}

void LinkEnd::stomp(Vc vc) {
  if (!is_out_of_service_) transmitter_.stomp(vc);
}

void LinkEnd::schedule_replay_limit(Time at, bool fruitless) {
  training_.schedule_replay_limit(at, fruitless);
  timers_due_ = std::min(timers_due_, at);
}

void LinkEnd::command(LinkState state, Time at) {
  post(at, Source::Manager, [this, state](Time now) { force(state, Trigger::Command, now); });
}

void LinkEnd::post(Time at, Source source, TimedAction action) {
  actions_.emplace(std::pair(at, source), std::move(action));
  timers_due_ = std::min(timers_due_, at);
}

void LinkEnd::inject_rx_faults(const ProtocolFaults& faults, Time at) {
  post(at, Source::Schedule, [this, faults](Time /*now*/) {
    rx_faults_ = faults;
    inspects_frames_ = is_monitored_ || faults != ProtocolFaults{};
  });
}

void LinkEnd::stall_tx(bool stalls, Time at) {
  post(at, Source::Schedule, [this, stalls](Time now) { transmitter_.hold(stalls, now); });
}

void LinkEnd::carry_flows(bool carries, Time now) {
  flows_since_ = carries ? now : kNever;
  last_flow_ = now;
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
  if (!has_nvlink_format_) [[unlikely]]
    return receive_checked(frame);
  const int flits = frame.flits();
  const Verdict verdict = inbound_.receive(frame, flits);
  if (inspects_frames_ || !up_ || verdict != Verdict::Good) [[unlikely]]
    return inspect(frame, verdict);
  feedback_.acknowledge(accept(frame, flits));
  transmitter_.on_header(frame.link, frame.time);
}

/// For a frame that is bad, that a fault may act on, or that somebody watches.
void LinkEnd::inspect(Frame& frame, Verdict verdict) {
  poison(frame);
  if (!up_ || verdict != Verdict::Good) {
    on_bad_header(verdict, frame.time);
  } else {
    feedback_.acknowledge(accept(frame, frame.flits()));
    transmitter_.on_partial_header(frame.link, !rx_faults_.loses_acks, !rx_faults_.loses_credits, frame.time);
  }
  show_received(frame, verdict);
}

void LinkEnd::poison(Frame& frame) const {
  if (rx_faults_.poisons && frame.link.kind == FrameKind::Packet && frame.packet.data_flits > 0)
    frame.packet.poisoned = true;
}

/// In any format but NVLink's, the verdict is on the frame itself.
void LinkEnd::receive_checked(Frame& frame) {
  close_checked_packets();
  const Verdict verdict = inbound_.receive_checked(frame);
  poison(frame);
  if (!up_ || verdict != Verdict::Good) {
    on_bad_header(verdict, frame.time);
  } else {
    accept_checked(frame);
    if (frame.link.kind != FrameKind::Packet || link_.framing.feedback == FeedbackPath::Headers)
      transmitter_.on_partial_header(frame.link, !rx_faults_.loses_acks, !rx_faults_.loses_credits,
                                     frame.time);
  }
  show_received(frame, verdict);
}

void LinkEnd::accept_checked(const Frame& frame) {
  if (frame.link.kind == FrameKind::Marker) {
    receiver_.restart_count(frame.link, frame.time);
    for (const Gap gap : reorder_ ? reorder_->gaps_before(frame.link.next_sequence) : std::vector<Gap>())
      transmitter_.request_retry(gap, frame.time);
  }
  if (frame.link.kind != FrameKind::Packet) return;
  const Time end = inbound_.arrival_of(inbound_.framing().end_of(frame));
  if (!reorder_) {
    if (receiver_.takes_next()) take_checked(frame.packet, frame.time, end);
    return;
  }
  const Gap gap = reorder_->add(frame.packet, frame.link.next_sequence);
  if (nacks_bad_crc(link_)) transmitter_.request_retry(gap, frame.time);
  if (const std::optional<Packet> next = reorder_->pop()) take_checked(*next, frame.time, end);
}

void LinkEnd::take_checked(const Packet& packet, Time now, Time end) {
  receiver_.take_checked(packet, inbound_.framing().packet_bytes(packet), now, end);
}

/// The open packet has ended, and those that waited for it follow at once.
void LinkEnd::close_checked_packets() {
  const Time end = receiver_.close_packet();
  feedback_.acknowledge(end);
  while (const std::optional<Packet> next = reorder_ ? reorder_->pop() : std::nullopt) {
    take_checked(*next, end, end);
    feedback_.acknowledge(receiver_.close_packet());
  }
}

Time LinkEnd::accept(const Frame& frame, int flits) {
  return receiver_.receive(frame, inbound_.arrival_of(frame.slot + flits));
}

void LinkEnd::show_received(const Frame& frame, Verdict verdict) {
  for (LinkMonitor* monitor : frame_monitors_) monitor->on_received(*this, frame, verdict);
}

void LinkEnd::receive_message(const Frame& frame) {
  const bool sends_flits = frame.link.kind == FrameKind::Sync;
  const bool flits_stopped = std::exchange(partner_sends_flits_, sends_flits) && !sends_flits;
  if (inbound_.receive_message(frame)) {
    show_received(frame, Verdict::Good);
    training_.on_message(frame.message, frame.time);
  }
  if (flits_stopped) training_.raise(Trigger::LockLost, frame.time);
}

void LinkEnd::on_bad_header(Verdict verdict, Time now) {
  if (!up_) return;
  // One request for each error: should it or its answer be lost, the sender's timeout steps in.
  const bool asks = verdict == Verdict::RejectedCodeword ? nacks_codewords(link_) : nacks_bad_crc(link_);
  if (asks && !reorder_ && !receiver_.is_discarding()) transmitter_.request_retry(now);
  receiver_.start_discarding(now);
  transmitter_.on_header_lost(now);
}

bool LinkEnd::transmit(Time now) {
  FrameList& wire = transmitter_.wire();
  const std::size_t sent_before = is_monitored_ ? wire.size() : 0;
  if (!transmitter_.transmit(now)) return false;
  if (is_monitored_ && wire.size() > sent_before) [[unlikely]] {
    for (LinkMonitor* monitor : frame_monitors_) monitor->on_sent(*this, wire.back());
  }
  return true;
}

Time LinkEnd::control_due() const {
  const Time due = std::min(timers_due_, inbound_.lock_loss_due());
  if (!watches_queue_) [[likely]]
    return due;
  const bool backlog = state() == LinkState::Sleep && !transmitter_.replay_buffer().empty();
  const Time flows = is_out_of_service_ ? kNever : flows_since_;
  return std::min(due, std::max(last_change_, backlog ? 0 : std::min(flows, buffers_.first_ready())));
}

void LinkEnd::run_timers(Time now) {
  if (now == inbound_.next_arrival() && inbound_.front().is_message()) {
    receive_message(inbound_.front());
    inbound_.pop();
  } else if (now == receiver_.verdict_due() && now != inbound_.next_arrival()) {
    has_nvlink_format_ ? receiver_.start_discarding(now) : close_checked_packets();
  } else if (up_ && transmitter_.is_stuck()) {
    training_.raise(Trigger::ReplayLimit, now);
  } else if (now == inbound_.lock_loss_due()) {
    inbound_.acknowledge_lock_loss();
    training_.raise(Trigger::LockLost, now);
  } else if (now == training_.next_due()) {
    training_.on_timer(now);
  } else if (now == idle_check_due_) {
    rest_if_idle(now);
  } else if (now == next_action()) {
    actions_.extract(actions_.begin()).mapped()(now);
  } else if (!is_out_of_service_) {
    training_.raise(Trigger::Traffic, now);
  } else {
    // A dead link takes with it whatever is sent its way.
    for (Vc vc = 0; vc < kMaxVcs; ++vc) {
      for (; buffers_.first_ready(1U << vc) <= now; ++counts_.discards_tx) buffers_.depart(vc, now);
    }
    transmitter_.plan();
  }
  timers_due_ = std::min({training_.next_due(), idle_check_due_, next_action()});
}

void LinkEnd::rest_if_idle(Time now) {
  const bool has_work =
      !transmitter_.replay_buffer().empty() || std::min(flows_since_, buffers_.first_ready()) <= now;
  idle_check_due_ =
      (has_work ? now : std::max(last_flow_, transmitter_.last_busy())) + link_.power.idle_threshold;
  if (idle_check_due_ > now) return;
  training_.raise(link_.power.when_idle == IdlePolicy::Sleep ? Trigger::IdleToSleep : Trigger::IdleToNarrow,
                  now);
}

void LinkEnd::send(const TrainingMessage& message, Time now) {
  // The transmitter's Sync, and the flits behind it, say Up all the time.
  if (message.kind == MessageKind::Up) return;
  FrameList& wire = transmitter_.wire();
  wire.push({.time = now, .link = {.kind = FrameKind::Training}, .message = message});
  for (LinkMonitor* monitor : frame_monitors_) monitor->on_sent(*this, wire.back());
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
    was_up ? transmitter_.change_format(format(), change.time)
           : transmitter_.start(format(), training_.locked_lanes(), change.time);
  } else if (was_up) {
    transmitter_.stop(change.time);
    if (!has_nvlink_format_) close_checked_packets();
    receiver_.start_discarding(change.time);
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
