#include "nvlsim/hardware/nvswitch/crossbar.h"

#include <cmath>

#include "nvlsim/base/protocol/spray.h"

namespace nvlsim {

Crossbar::Crossbar(const sc_core::sc_module_name& name, const SwitchConfig& config,
                   std::span<DevicePort* const> ports, OutputBuffers& outputs, SharpUnit& sharp)
    : sc_module(name),
      ports_(ports.begin(), ports.end()),
      clock_(0, config.link_flit_ps / config.parameters.speedup),
      whole_tick_ps_(clock_.start_of(1)),
      latency_(config.parameters.latency),
      arbitration_ticks_(
          std::max<Tick>(1, std::llround(static_cast<double>(config.parameters.arbitration_interval) *
                                         config.parameters.speedup / config.link_flit_ps))),
      device_(config.device),
      waits_for_crc_(config.waits_for_crc),
      virtual_channels_(config.virtual_channels),
      exits_(config.endpoints),
      outputs_(outputs),
      sharp_(sharp),
      vc_schedulers_(ports.size(), VcScheduler(vc_weights(config.parameters))),
      queues_(static_cast<int>(ports.size()), config.parameters.queueing, config.virtual_channels),
      arbiter_(arbiters().make(config.parameters.arbiter, {static_cast<int>(ports.size()),
                                                           config.parameters.iterations, config.random})) {
  for (std::size_t port = 0; port < ports.size(); ++port)
    inputs_[port] = {.buffers = &ports[port]->buffers, .gang = config.gangs[port]};
  requests_.waiting_since = [this](int input, int output) {
    Time oldest = kNever;
    for_each_vc(open_vcs(input, output),
                [&](Vc vc) { oldest = std::min(oldest, queues_[queues_.head(input, vc, output)].entered); });
    return oldest;
  };
}

void Crossbar::use_routes(const Routes& routes) {
  for (std::size_t target = 0; target < exits_.size(); ++target) {
    const Route& route = routes.from(device_, static_cast<DeviceId>(target));
    exits_[target] = {route.ports.data(), static_cast<std::uint32_t>(route.ports.size())};
    for (Vc vc = 0; vc < kMaxVcs; ++vc)
      exits_[target].vcs[vc] = virtual_channels_ > 2 ? apply(route.vc_rule, vc) : vc;
  }
}

[[gnu::flatten]] Time Crossbar::run(Time start, Time end, PortMask fed_inputs) {
  first_unrun_ = std::max(first_unrun_, clock_.first_slot_from(start));
  for (const int input : fed_inputs) {
    if (inputs_[input].next_arrival == kNoTick) schedule_arrival(input, first_unrun_);
  }
  for (Tick tick = next_tick(first_unrun_); tick != kNoTick; tick = next_tick(first_unrun_)) {
    now_ = clock_.start_of(tick);
    if (now_ >= end) return now_;
    run_tick(tick);
    first_unrun_ = tick + 1;
  }
  return kNever;
}

void Crossbar::count_stalls(int input, Time now, PortCounts& counts) const {
  counts.arbitration_stall_ps += inputs_[input].stalled_ps;
  if (queues_.holds_packets(input))
    Stall{&PortCounts::arbitration_stall_ps, inputs_[input].stalled_since()}.count_until(now, counts);
}

void Crossbar::run_tick(Tick tick) {
  const TickWheel::Marks marks = wheel_.take(tick);
  for (const int input : marks.arrivals) take_arrivals(input, tick);
  for (const int input : marks.finished_inputs) return_credits(input);
  busy_inputs_ -= marks.finished_inputs;
  busy_outputs_ -= marks.finished_outputs;
  outputs_.reopen(now_);
  // The two take turns to have first call on room at the outputs.
  if (sharp_.has_copies() && tick % 2 == 0) [[unlikely]]
    sharp_.copy(now_);
  arbitrate(tick);
  if (sharp_.has_copies() && tick % 2 != 0) [[unlikely]]
    sharp_.copy(now_);
}

void Crossbar::arbitrate(Tick now) {
  contended_ = collect_requests();
  if (!contended_ || (arbitration_ticks_ > 1 && now % arbitration_ticks_ != 0)) return;
  matches_.clear();
  arbiter_->match(requests_, matches_);
  for (const Match match : matches_) queues_.prefetch_heads(match.input, match.output);
  for (const Match match : matches_) start_transfer(match, choose_vc(match), now);
  contended_ = !(requests_.outputs - busy_outputs_).empty();
}

Tick Crossbar::next_tick(Tick from) const {
  if (contended_ && arbitration_ticks_ == 1) return from;
  Tick next = wheel_.first_from(from);
  if (contended_)
    next = std::min(next, (from + arbitration_ticks_ - 1) / arbitration_ticks_ * arbitration_ticks_);
  const Time relief = outputs_.next_relief();
  return relief == kNever ? next : std::min(next, std::max(from, clock_.first_slot_from(relief)));
}

void Crossbar::schedule_arrival(int input, Tick now) {
  const TimedQueue<Arrival>& arrivals = inputs_[input].buffers->arrivals;
  Tick& due = inputs_[input].next_arrival = kNoTick;
  if (arrivals.empty()) return;
  const Arrival& arrival = arrivals.front();
  Time ready = arrival.time;
  if (arrival.kind == ArrivalKind::Head) {
    // The tail must not leave before the verdict is in, even if the input link is the slower one. A copy or a
    // sum cannot be taken back at all.
    const int head_start_ticks =
        waits_for_crc_ || is_collective(arrival.packet.opcode) ? 0 : arrival.packet.buffer_flits() - 1;
    ready = std::max(ready, arrival.verdict_time - head_start_ticks * whole_tick_ps_);
  }
  due = clock_.first_slot_from(ready);
  if (due >= now) wheel_.mark(std::min(due, now + TickWheel::kTicks - 1)).arrivals.add(input);
}

void Crossbar::take_arrivals(int input, Tick now) {
  TimedQueue<Arrival>& arrivals = inputs_[input].buffers->arrivals;
  if (inputs_[input].next_arrival > now) [[unlikely]]
    return schedule_arrival(input, now);
  while (inputs_[input].next_arrival <= now) {
    Arrival& arrival = arrivals.front();
    if (arrival.kind > ArrivalKind::Head) [[unlikely]] {
      abort_newest(input, arrival);
    } else if (is_collective(arrival.packet.opcode)) [[unlikely]] {
      pass_to_sharp(input);
    } else {
      enqueue(input, arrival);
    }
    arrivals.pop();
    schedule_arrival(input, now + 1);
  }
}

void Crossbar::enqueue(int input, const Arrival& arrival) {
  Input& in = inputs_[input];
  const Packet& packet = arrival.packet;
  const Exits* exits = index(packet.target) < exits_.size() ? &exits_[index(packet.target)] : nullptr;
  in.newest_is_crossing = false;
  in.waiting_since = either(queues_.holds_packets(input), in.waiting_since, now_);
  if (exits == nullptr || exits->count == 0) [[unlikely]] {
    // It goes nowhere, but takes its turn, so that its credits wait for its verdict like any others.
    in.newest = queues_.push(input, packet, kNever, static_cast<LocalPort>(input), packet.vc);
    return;
  }
  in.newest = queues_.push(input, packet, arrival.time,
                           exits->ports[switch_spray(packet, in.gang, exits->count)], exits->vcs[packet.vc]);
}

void Crossbar::pass_to_sharp(int input) {
  return_credits(input);
  TimedQueue<Arrival>& arrivals = inputs_[input].buffers->arrivals;
  if (arrivals.size() == 1 || arrivals[1].kind <= ArrivalKind::Head) {
    return sharp_.accept(input, std::move(arrivals.front().packet), now_);
  }
  arrivals.pop();
  const Arrival& verdict = arrivals.front();
  if (verdict.kind == ArrivalKind::Stomped)
    inputs_[input].buffers->release_in_order(verdict.packet, now_ + latency_);
}

void Crossbar::abort_newest(int input, const Arrival& arrival) {
  Input& in = inputs_[input];
  const bool comes_again = arrival.kind == ArrivalKind::Rejected;
  if (in.newest_is_crossing) {
    if (in.output_vc < kMaxVcs) ports_[in.output]->stomp(in.output_vc);
    in.owes_credits = !comes_again;
    return;
  }
  queues_.remove(input, in.newest);
  if (!comes_again) in.buffers->release_in_order(arrival.packet, now_ + latency_);
  if (!queues_.holds_packets(input)) in.end_stall(now_);
}

bool Crossbar::collect_requests() {
  PortMask outputs;
  for (const int output : queues_.requested_outputs(0) - busy_outputs_ - outputs_.full(0)) {
    const PortMask inputs = requests_.inputs[output] = queues_.requests(0, output) - busy_inputs_;
    outputs |= PortMask::only(output).when(!inputs.empty());
  }
  // The later channels add to what the first has asked for.
  for_each_vc(queues_.vcs() & ~1U, [&](Vc vc) {
    for (const int output : queues_.requested_outputs(vc) - busy_outputs_ - outputs_.full(vc)) {
      const PortMask inputs = queues_.requests(vc, output) - busy_inputs_;
      requests_.inputs[output] = inputs | requests_.inputs[output].when(outputs.has(output));
      outputs |= PortMask::only(output).when(!inputs.empty());
    }
  });
  requests_.outputs = outputs;
  return !requests_.outputs.empty();
}

unsigned Crossbar::open_vcs(int input, int output) const {
  unsigned open = 0;
  for_each_vc(queues_.vcs(), [&](Vc vc) {
    if (queues_.requests(vc, output).has(input) && !outputs_.full(vc).has(output)) open |= 1U << vc;
  });
  return open;
}

Vc Crossbar::choose_vc(Match match) {
  if (queues_.vcs() == 1) return 0;
  return vc_schedulers_[match.output].pick(open_vcs(match.input, match.output));
}

/// For the packet that is crossing, once it is known to be good: its tail has crossed, or another has
/// arrived.
void Crossbar::return_credits(int input) {
  Input& in = inputs_[input];
  if (std::exchange(in.owes_credits, false))
    in.buffers->release({in.free_since + latency_, in.input_vc, in.data_flits});
}

void Crossbar::start_transfer(Match match, Vc vc, Tick now) {
  const auto [input, output] = match;
  const InputQueues::Handle handle = queues_.pop(input, vc, output);
  InputQueues::Waiting& granted = queues_[handle];

  Input& in = inputs_[input];
  in.newest_is_crossing = handle == in.newest;
  in.output = static_cast<LocalPort>(output);
  in.output_vc = vc;
  in.input_vc = granted.input_vc;
  in.data_flits = granted.packet.data_flits;
  in.owes_credits = true;
  in.end_stall(now_);
  const Tick crossed = now + granted.packet.buffer_flits();
  in.free_since = clock_.start_of(crossed);
  busy_inputs_.add(input);
  busy_outputs_.add(output);
  TickWheel::Marks& at_end = wheel_.mark(crossed);
  at_end.finished_inputs.add(input);
  at_end.finished_outputs.add(output);
  if (granted.entered == kNever) [[unlikely]] {
    in.output_vc = kMaxVcs;
    return;
  }
  outputs_.enqueue(output, granted.packet, now_, now_ + latency_, granted.entered);
}

}  // namespace nvlsim
