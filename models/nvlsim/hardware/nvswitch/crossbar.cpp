#include "nvlsim/hardware/nvswitch/crossbar.h"

#include <cmath>

#include "nvlsim/base/protocol/spray.h"
#include "nvlsim/hardware/nvswitch/narrow_port_mask.h"

namespace nvlsim {

template <class Mask>
Crossbar<Mask>::Crossbar(const sc_core::sc_module_name& name, const SwitchConfig& config,
                         std::span<DevicePort* const> ports, OutputBuffers<Mask>& outputs,
                         SharpUnit<Mask>& sharp)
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
      wayfinder_(config.routing ? std::make_unique<Wayfinder>(*config.routing, ports) : nullptr),
      exits_(config.endpoints),
      priorities_(ports.size()),
      outputs_(outputs),
      sharp_(sharp),
      vc_schedulers_(ports.size(), VcScheduler(vc_weights(config.parameters))),
      queues_(static_cast<int>(ports.size()), config.parameters.queueing),
      arbiter_(arbiters<Mask>().make(
          config.parameters.arbiter,
          {static_cast<int>(ports.size()), config.parameters.iterations, config.random})),
      wheel_(config.longest_packet_flits) {
  for (std::size_t port = 0; port < ports.size(); ++port)
    inputs_[port] = {.buffers = &ports[port]->buffers, .gang = config.gangs[port]};
  for (int port = 0; config.routing && port < std::ssize(ports); ++port) {
    if (index(config.routing->neighbours[port].device) >= exits_.size()) trunks_.add(port);
  }
  requests_.waiting_since = [this](int input, int output) {
    Time oldest = kNever;
    for_each_vc(open_vcs(input, output),
                [&](Vc vc) { oldest = std::min(oldest, queues_[queues_.head(input, vc, output)].entered); });
    return oldest;
  };
}

template <class Mask>
void Crossbar<Mask>::use_routes(const Routes& routes) {
  for (std::size_t target = 0; target < exits_.size(); ++target) {
    const Route& route = routes.from(device_, static_cast<DeviceId>(target));
    exits_[target] = {route.ports.data(), static_cast<std::uint32_t>(route.ports.size()), route.vc_rule};
  }
}

template <class Mask>
[[gnu::flatten]] Time Crossbar<Mask>::run(Time start, Time end, const PortMask& fed_inputs) {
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

template <class Mask>
void Crossbar<Mask>::count_stalls(int input, Time now, PortCounts& counts) const {
  counts.arbitration_stall_ps += inputs_[input].stalled_ps;
  if (queues_.holds_packets(input))
    Stall{&PortCounts::arbitration_stall_ps, inputs_[input].stalled_since()}.count_until(now, counts);
}

template <class Mask>
void Crossbar<Mask>::run_tick(Tick tick) {
  const auto marks = wheel_.take(tick);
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

template <class Mask>
void Crossbar<Mask>::arbitrate(Tick now) {
  contended_ = collect_requests();
  if (!contended_ || (arbitration_ticks_ > 1 && now % arbitration_ticks_ != 0)) return;
  if (wayfinder_) [[unlikely]]
    favour_transit();
  matches_.clear();
  arbiter_->match(requests_, matches_);
  for (const Match match : matches_) queues_.prefetch_heads(match.input, match.output);
  for (const Match match : matches_) start_transfer(match, choose_vc(match), now);
  contended_ = !(requests_.outputs - busy_outputs_).empty();
}

template <class Mask>
Tick Crossbar<Mask>::next_tick(Tick from) const {
  if (contended_ && arbitration_ticks_ == 1) return from;
  Tick next = wheel_.first_from(from);
  if (contended_)
    next = std::min(next, (from + arbitration_ticks_ - 1) / arbitration_ticks_ * arbitration_ticks_);
  const Time relief = outputs_.next_relief();
  return relief == kNever ? next : std::min(next, std::max(from, clock_.first_slot_from(relief)));
}

template <class Mask>
void Crossbar<Mask>::schedule_arrival(int input, Tick now) {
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
  if (due >= now) wheel_.mark(std::min(due, now + wheel_.ticks() - 1)).arrivals.add(input);
}

template <class Mask>
void Crossbar<Mask>::take_arrivals(int input, Tick now) {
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

template <class Mask>
void Crossbar<Mask>::enqueue(int input, const Arrival& arrival) {
  Input& in = inputs_[input];
  const Packet& packet = arrival.packet;
  const Exits* exits = index(packet.target) < exits_.size() ? &exits_[index(packet.target)] : nullptr;
  in.newest_is_crossing = false;
  in.waiting_since = either(queues_.holds_packets(input), in.waiting_since, now_);
  if (exits == nullptr || exits->count == 0 || wayfinder_) [[unlikely]] {
    if (exits != nullptr && exits->count > 0 && enqueue_by_policy(input, arrival, *exits)) return;
    // It goes nowhere, but takes its turn, so that its credits wait for its verdict like any others.
    in.newest = queues_.push(input, packet, kNever, static_cast<LocalPort>(input), packet.vc);
    return;
  }
  in.newest =
      queues_.push(input, packet, arrival.time, exits->ports[switch_spray(packet, in.gang, exits->count)],
                   apply(exits->vc_rule, packet.vc));
}

template <class Mask>
bool Crossbar<Mask>::enqueue_by_policy(int input, const Arrival& arrival, const Exits& exits) {
  const std::optional<Exit> exit = wayfinder_->admit(arrival.packet, input, {exits.ports, exits.count}, now_);
  if (exit) inputs_[input].newest = queues_.push(input, arrival.packet, arrival.time, exit->port, exit->vc);
  return exit.has_value();
}

template <class Mask>
void Crossbar<Mask>::pass_to_sharp(int input) {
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

template <class Mask>
void Crossbar<Mask>::abort_newest(int input, const Arrival& arrival) {
  Input& in = inputs_[input];
  const bool comes_again = arrival.kind == ArrivalKind::Rejected;
  if (in.newest_is_crossing) {
    if (in.output_vc < kMaxVcs) ports_[in.output]->stomp(in.output_vc);
    in.owes_credits = !comes_again;
    return;
  }
  if (const auto& voided = queues_[in.newest]; wayfinder_ && voided.entered != kNever)
    wayfinder_->dismiss(voided.packet, voided.output);
  queues_.remove(input, in.newest);
  if (!comes_again) in.buffers->release_in_order(arrival.packet, now_ + latency_);
  if (!queues_.holds_packets(input)) in.end_stall(now_);
}

template <class Mask>
bool Crossbar<Mask>::collect_requests() {
  Mask outputs;
  for (const int output : queues_.requested_outputs(0) - busy_outputs_ - outputs_.full(0)) {
    const Mask inputs = requests_.inputs[output] = queues_.requests(0, output) - busy_inputs_;
    outputs |= Mask::only(output).when(!inputs.empty());
  }
  // The later channels add to what the first has asked for.
  for_each_vc(queues_.vcs() & ~1U, [&](Vc vc) {
    for (const int output : queues_.requested_outputs(vc) - busy_outputs_ - outputs_.full(vc)) {
      const Mask inputs = queues_.requests(vc, output) - busy_inputs_;
      requests_.inputs[output] = inputs | requests_.inputs[output].when(outputs.has(output));
      outputs |= Mask::only(output).when(!inputs.empty());
    }
  });
  requests_.outputs = outputs;
  return !requests_.outputs.empty();
}

template <class Mask>
void Crossbar<Mask>::favour_transit() {
  for (const int output : requests_.outputs& trunks_) {
    const Mask transit = requests_.inputs[output] & trunks_;
    if (!transit.empty() && priorities_[output].holds()) requests_.inputs[output] = transit;
  }
}

template <class Mask>
unsigned Crossbar<Mask>::open_vcs(int input, int output) const {
  unsigned open = 0;
  for_each_vc(queues_.vcs(), [&](Vc vc) {
    if (queues_.requests(vc, output).has(input) && !outputs_.full(vc).has(output)) open |= 1U << vc;
  });
  return open;
}

template <class Mask>
Vc Crossbar<Mask>::choose_vc(Match match) {
  if (queues_.vcs() == 1) return 0;
  return vc_schedulers_[match.output].pick(open_vcs(match.input, match.output));
}

/// For the packet that is crossing, once it is known to be good: its tail has crossed, or another has
/// arrived.
template <class Mask>
void Crossbar<Mask>::return_credits(int input) {
  Input& in = inputs_[input];
  if (std::exchange(in.owes_credits, false))
    in.buffers->release({in.free_since + latency_, in.input_vc, in.data_flits});
}

template <class Mask>
void Crossbar<Mask>::start_transfer(Match match, Vc vc, Tick now) {
  const auto [input, output] = match;
  const Handle handle = queues_.pop(input, vc, output);
  auto& granted = queues_[handle];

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
  auto& at_end = wheel_.mark(crossed);
  at_end.finished_inputs.add(input);
  at_end.finished_outputs.add(output);
  if (granted.entered == kNever) [[unlikely]] {
    in.output_vc = kMaxVcs;
    return;
  }
  if (wayfinder_) [[unlikely]] {
    wayfinder_->dismiss(granted.packet, in.output);
    priorities_[output].count_grant(trunks_.has(input));
  }
  outputs_.enqueue(output, granted.packet, now_, now_ + latency_, granted.entered);
}

template class Crossbar<PortMask>;
template class Crossbar<NarrowPortMask>;

}  // namespace nvlsim
