#include "nvlsim/engine/flow/links.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "nvlsim/hardware/pcie/framing.h"

namespace nvlsim {
namespace {

bool asks_for_any_loss(const LinkParameters& link) {
  return link.replay.scheme == RetryScheme::GoBackN && nacks_usual_errors(link);
}

/// A sender that hears no ACKs or no credits delivers nothing, and replays or polls until it reaches the
/// limit. It keeps a trickle, by which the flows tell that they want it.
Goodput deafened(const Goodput& sound, const LinkParameters& link, LineFormat format) {
  constexpr double kTrickle = 1e-12;
  constexpr double kCertain = 1e6;
  const auto timeout_ps = static_cast<double>(replay_timeout(link, format));
  const double bytes_per_ps = sound.bytes_per_ps * kTrickle;
  return {.bytes_per_ps = bytes_per_ps,
          .delay_ps = sound.delay_ps,
          .failures_per_ps = sound.failures_per_ps,
          .replays_per_byte = 1 / (timeout_ps * bytes_per_ps),
          .recoveries_per_replay = kCertain,
          .time_to_limit_ps = (link.replay.limit + 1) * timeout_ps};
}

}  // namespace

double Links::Direction::recoveries_per_ps() const {
  if (measured && measured->recoveries) return *measured->recoveries;
  return bytes_per_ps * goodput.replays_per_byte * goodput.recoveries_per_replay;
}

Links::Sums Links::Direction::sums_at(Time now) const {
  const auto elapsed_ps = static_cast<double>(now - summed_until);
  const double bytes = bytes_per_ps * elapsed_ps;
  const double attempts = bytes * goodput.replays_per_byte;
  const double replays = is_deaf() ? 0 : attempts;
  const double empty_retries = goodput.failures_per_ps * feedback_exposure * elapsed_ps;
  Sums later{.bytes = sums.bytes + bytes,
             .bytes_since_recovery = sums.bytes_since_recovery + bytes,
             .loaded_ps = sums.loaded_ps + (bytes_per_ps > 0 ? elapsed_ps : 0),
             .failures = sums.failures + goodput.failures_per_ps * elapsed_ps,
             .replays = sums.replays + replays + empty_retries,
             .timeouts = sums.timeouts + (hears_acks ? 0 : attempts),
             .intact_markers = sums.intact_markers + (replays + empty_retries) * goodput.marker_success,
             .resent_flits = sums.resent_flits + replays * goodput.flits_per_replay,
             .credit_stall_ps = sums.credit_stall_ps + bytes * goodput.credit_stall_ps_per_byte,
             .replay_stall_ps = sums.replay_stall_ps + bytes * goodput.replay_stall_ps_per_byte,
             .recoveries_to_go = sums.recoveries_to_go - (is_deaf() ? 0 : recoveries_per_ps() * elapsed_ps)};
  if (!measured) return later;
  // Those that follow no failure on this wire follow a lost ACK.
  const double after_failures = std::min(measured->rewinds, goodput.failures_per_ps);
  later.replays = sums.replays + after_failures * elapsed_ps;
  later.timeouts = sums.timeouts + (measured->rewinds - after_failures) * elapsed_ps;
  later.intact_markers =
      sums.intact_markers +
      std::max(0.0, measured->intact_markers - measured->rewinds + after_failures) * elapsed_ps;
  later.resent_flits = sums.resent_flits + measured->resent_flits * elapsed_ps;
  return later;
}

void Links::Direction::sum_until(Time now) {
  sums = sums_at(now);
  summed_until = now;
}

Links::Links(const Scenario& scenario, const FaultSchedule& schedule, RealPorts& ports)
    : scenario_(scenario),
      topology_(scenario.system.topology),
      ports_(ports),
      directions_(topology_.ports.size()),
      heat_(topology_, schedule, [this](PortId port, Time now) { return busy_ps(port, now); }) {
  const Parameters& parameters = scenario.parameters();
  for (const Port& port : topology_.ports) {
    const PortId receiver = topology_[port.peer].peer;
    if (!schedule.episodes_into(receiver).empty())
      timelines_.emplace(port.peer, schedule.channel(receiver, scenario.link(receiver).ber).periods);
    if (port.kind != LinkKind::Pcie) continue;
    const bool to_host = topology_[port.device].kind == DeviceKind::Cpu ||
                         topology_[topology_[port.peer].device].kind == DeviceKind::Cpu;
    directions_[index(port.peer)].goodput = pcie_goodput(
        parameters, to_host ? host_link(parameters.pcie, topology_.gpu_count()) : parameters.pcie,
        devices_of(port.peer));
  }
  heat_.for_each([&](PortId port, const HeatReading& reading) {
    directions_[index(port)].heat_bers = &reading.bers;
    directions_[index(port)].is_warmed = directions_[index(topology_[port].peer)].is_warmed = true;
  });
}

void Links::set_workload_start(Time start) {
  heat_.set_workload_start(start);
  for (auto& [port, timeline] : timelines_) {
    timeline.set_workload_start(start);
    plan_change(port, 0);
  }
}

void Links::set_format(PortId port, LineFormat format, Time now) {
  directions_[index(port)].format = format;
  refresh(port, now);
}

double Links::attraction(PortId port) const {
  constexpr double kNextToNothing = 1e-6;
  const double full_rate = kFlitBytes / scenario_.parameters().flit_ps;
  return goodput(port).bytes_per_ps > kNextToNothing * full_rate ? goodput(port).bytes_per_ps : full_rate;
}

Time Links::next_change(PortId port, Time now) const {
  const auto faulty = timelines_.find(port);
  return faulty == timelines_.end() ? kNever : faulty->second.next_change_after(now);
}

/// A rejected codeword is asked for again even if it held one flit. ACKs and responses occupy codewords for
/// as long as the other direction sends, at times that are taken to be independent of this one's data.
double Links::feedback_exposure(PortId port, double returning_bytes_per_ps) const {
  const Direction& direction = directions_[index(port)];
  if (direction.bytes_per_ps == 0 || direction.is_deaf() || !asks_for_any_loss(scenario_.link(port)))
    return 0;
  const double capacity = direction.goodput.bytes_per_ps;
  return (1 - direction.bytes_per_ps / capacity) * std::min(1.0, returning_bytes_per_ps / capacity);
}

void Links::saturate(bool saturated, Time now) {
  is_saturated_ = saturated;
  for (std::size_t id = 0; id < directions_.size(); ++id) {
    if (is_nvlink(topology_.ports[id].kind)) refresh(static_cast<PortId>(id), now);
  }
}

bool Links::on_due(Time now) {
  const bool changed = std::min(first_of(recoveries_), first_of(changes_)) <= now;
  if (first_of(recoveries_) <= now) start_recovery(recoveries_.begin()->second, now);
  while (first_of(changes_) <= now) {
    const PortId port = changes_.extract(changes_.begin()).value().second;
    const ProtocolFaults protocol_faults = protocol_faults_at(port, now);
    const PortId peer = topology_[port].peer;
    refresh(port, now);
    if (protocol_faults.loses_acks || protocol_faults.loses_credits || directions_[index(peer)].is_deaf())
      refresh(peer, now);
    plan_change(port, now);
  }
  if (heat_.next_due() > now) return changed;
  std::vector<PortId> warmed;
  heat_.look(now, [&](PortId port, const HeatReading& reading) {
    ports_.warm(topology_[port].peer, reading, now);
    warmed.push_back(port);
  });
  for (const PortId port : warmed) refresh(port, now);
  return changed || !warmed.empty();
}

void Links::count_replays(Time now, std::vector<PortCounts>& counts) {
  for (std::size_t id = 0; id < directions_.size(); ++id) {
    const Sums sums = directions_[id].sums_at(now);
    if (sums.replays + sums.timeouts == 0) continue;
    const Port& port = topology_.ports[id];
    const LinkParameters& link = scenario_.link(static_cast<PortId>(id));
    Count& rewinds = counts[id].*replay_counter(link);
    Count& markers = counts[index(port.peer)].replays_rx;
    rewinds += std::llround(sums.timeouts);
    markers += std::llround(sums.timeouts);
    if (sums.replays == 0) {
      counts[id].replayed_flits_tx += std::llround(sums.resent_flits);
      continue;
    }
    Random& random = random_of(static_cast<PortId>(id));
    // The channel has drawn the failures. The replays are drawn from among those, so the two counts agree.
    const Count replays =
        draw_binomial(random, ports_.counts(port.peer, now).crc_flit_errors, sums.replays / sums.failures);
    // Where chance has brought more replays, each had less time.
    const double resent_flits =
        std::min(static_cast<double>(replays) * sums.resent_flits / sums.replays,
                 std::max(sums.resent_flits, sums.loaded_ps / flit_time_ps(link, full_format(link))));
    const FecBlock block = fec_block(link);
    rewinds += replays;
    markers += draw_binomial(random, replays, sums.intact_markers / sums.replays);
    counts[id].replayed_flits_tx += std::llround(resent_flits);
    counts[id].plr_resent_codewords += std::llround(resent_flits * block.codewords / block.flits);
  }
}

void Links::count_stalls(Time now, std::vector<PortCounts>& counts) const {
  for (std::size_t id = 0; loads_matter_ && id < directions_.size(); ++id) {
    const Sums sums = directions_[id].sums_at(now);
    counts[id].credit_stall_ps += std::llround(sums.credit_stall_ps);
    counts[id].replay_stall_ps += std::llround(sums.replay_stall_ps);
  }
}

void Links::count_saturating_packets(Time now, std::vector<PortCounts>& counts) const {
  if (!std::holds_alternative<Soak>(scenario_.work)) return;
  const Packet packet = kernel_packet(scenario_.parameters());
  const int raw_bytes = packet.wire_flits() * kFlitBytes;
  for (std::size_t id = 0; id < directions_.size(); ++id) {
    const auto packets = static_cast<Count>(directions_[id].sums_at(now).bytes / raw_bytes);
    PortCounts& far_end = counts[index(topology_.ports[id].peer)];
    counts[id].packets_tx = far_end.packets_rx = packets;
    counts[id].data_tx_bytes = far_end.data_rx_bytes = packets * packet.bytes;
    counts[id].raw_tx_bytes = far_end.raw_rx_bytes = packets * raw_bytes;
  }
}

std::vector<Links::Expected> Links::expected_until(Time now) const {
  std::vector<Expected> expected;
  expected.reserve(directions_.size());
  for (std::size_t port = 0; port < directions_.size(); ++port)
    expected.push_back(expected_until(static_cast<PortId>(port), now));
  return expected;
}

Links::Expected Links::expected_until(PortId port, Time now) const {
  const Sums sums = directions_[index(port)].sums_at(now);
  return {sums.failures, sums.replays, sums.timeouts};
}

LinkDevices Links::devices_of(PortId port) const {
  const Device& sender = topology_[topology_[port].device];
  return {.from_switch = !is_endpoint(sender.kind),
          .to_switch = !is_endpoint(topology_[topology_.across(port)].kind),
          .sprays_blocks = sender.ports.size() > 1 && scenario_.parameters().gpu.spray == "hash"};
}

double Links::busy_ps(PortId port, Time now) const {
  const LinkParameters& link = scenario_.link(port);
  const Sums sums = directions_[index(port)].sums_at(now);
  return (sums.bytes / kFlitBytes + sums.resent_flits) * flit_time_ps(link, full_format(link));
}

void Links::set_load(PortId port, const Load& load, Time now) {
  Direction& direction = directions_[index(port)];
  const Goodput& goodput = direction.goodput;
  if (direction.is_warmed && direction.bytes_per_ps + load.bytes_per_ps > 0) heat_.on_load_change(now);
  direction.sum_until(now);
  direction.bytes_per_ps = std::min(load.bytes_per_ps, goodput.bytes_per_ps);
  direction.feedback_exposure = feedback_exposure(port, load.returning_bytes_per_ps);
  direction.measured = load.replays;
  if (direction.poisons && load.with_data && direction.bytes_per_ps > 0 && !poisoner_) poisoner_ = port;
  recoveries_.erase({std::exchange(direction.recovery_due, kNever), port});

  const double recoveries_per_ps = direction.recoveries_per_ps();
  if (recoveries_per_ps == 0) return;
  double& to_go = direction.sums.recoveries_to_go;
  if (to_go == 0) to_go = -std::log(random_of(port).uniform());
  const double wait_ps =
      std::max({0.0, to_go / recoveries_per_ps,
                static_cast<double>(direction.steady_since - now) + goodput.time_to_limit_ps});
  if (wait_ps >= static_cast<double>(kNever - now)) return;
  recoveries_.emplace(direction.recovery_due = now + static_cast<Time>(wait_ps), port);
}

void Links::start_recovery(PortId port, Time now) {
  Direction& direction = directions_[index(port)];
  direction.sum_until(now);
  const bool is_measured = direction.measured && direction.measured->recoveries;
  const double chance =
      is_measured ? direction.measured->fruitless_chance : direction.goodput.fruitless_chance;
  const bool fruitless =
      direction.is_deaf() ? direction.sums.bytes_since_recovery < kFlitBytes : random_of(port).chance(chance);
  ports_.start_recovery(port, fruitless, now);
  set_format(port, {}, now);
  direction.sums.recoveries_to_go = direction.sums.bytes_since_recovery = 0;
}

/// Leaves a load that the flows have set at 0, as they are rated afresh at once.
void Links::refresh(PortId port, Time now) {
  set_load(port, {}, now);
  Direction& direction = directions_[index(port)];
  const ProtocolFaults returning = protocol_faults_at(topology_[port].peer, now);
  direction.hears_acks = !returning.loses_acks;
  direction.hears_credits = !returning.loses_credits;
  direction.poisons = protocol_faults_at(port, now).poisons;
  direction.steady_since = now;
  direction.goodput = goodput_at(port, now);
  const LinkParameters& link = scenario_.link(port);
  direction.rate_share = direction.goodput.bytes_per_ps *
                         packet_flit_ps(scenario_.parameters(), link, full_format(link)) / kFlitBytes;
  loads_matter_ |= direction.load_matters();
  if (is_saturated_ && is_nvlink(topology_[port].kind)) set_load(port, {direction.goodput.bytes_per_ps}, now);
}

Goodput Links::goodput_at(PortId port, Time now) {
  const Direction& direction = directions_[index(port)];
  const LineFormat format = direction.format;
  if (format.lanes == 0) return {};
  const LinkParameters& link = scenario_.link(port);
  const LinkDevices devices = devices_of(port);
  const LaneConditions conditions = conditions_at(port, now);
  const auto [known, is_new] =
      known_.try_emplace({topology_[port].link_class, devices, format.lanes, format.rate_step, conditions});
  if (is_new) known->second = nvlink_goodput(scenario_.parameters(), link, devices, format, conditions);
  if (protocol_faults_at(port, now).stalls) return {.failures_per_ps = known->second.failures_per_ps};
  return direction.is_deaf() ? deafened(known->second, link, format) : known->second;
}

LaneConditions Links::conditions_at(PortId port, Time now) const {
  LaneConditions conditions;
  conditions.fill({.ber = scenario_.link(port).ber});
  if (const auto faulty = timelines_.find(port); faulty != timelines_.end())
    conditions = faulty->second.at(now);
  const LaneRates* heat_bers = directions_[index(port)].heat_bers;
  return heat_bers == nullptr ? conditions : noisier(conditions, *heat_bers);
}

void Links::follow_schedule(PortId port, const FaultSchedule& schedule, Time now) {
  for (const PortId sender : {port, topology_[port].peer}) {
    const auto faulty = timelines_.find(sender);
    if (faulty == timelines_.end()) continue;
    const PortId receiver = topology_[sender].peer;
    std::vector<LanePeriod> periods = schedule.channel(receiver, scenario_.link(receiver).ber).periods;
    changes_.erase({next_change(sender, now), sender});
    faulty->second.set_periods(periods);
    plan_change(sender, now);
    heat_.follow_schedule(receiver, schedule);
    ports_.replace_lanes(receiver, std::move(periods), now);
  }
}

ProtocolFaults Links::protocol_faults_at(PortId port, Time now) const {
  const auto faulty = timelines_.find(port);
  return faulty == timelines_.end() ? ProtocolFaults{} : faulty->second.protocol_faults_at(now);
}

void Links::plan_change(PortId port, Time now) {
  const Time next = next_change(port, now);
  if (next != kNever) changes_.emplace(next, port);
}

Random& Links::random_of(PortId port) {
  const auto found = randoms_.find(port);
  if (found != randoms_.end()) return found->second;
  return randoms_.try_emplace(port, scenario_.seed, topology_[port].name + ".replays").first->second;
}

}  // namespace nvlsim
