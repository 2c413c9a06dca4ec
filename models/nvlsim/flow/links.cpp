#include "nvlsim/flow/links.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "nvlsim/faults/schedule.h"
#include "nvlsim/pcie/framing.h"
#include "nvlsim/scenario/auto_parameters.h"

namespace nvlsim {

Links::Links(const Scenario& scenario, RealPorts& ports)
    : scenario_(scenario),
      topology_(scenario.system.topology),
      ports_(ports),
      directions_(topology_.ports.size()) {
  const Parameters& parameters = scenario.parameters();
  for (const LinkKind kind : {LinkKind::NvLink, LinkKind::Trunk, LinkKind::C2c})
    kinds_.emplace(kind, link_parameters(parameters, kind));
  for (const Port& port : topology_.ports) {
    if (port.kind != LinkKind::Pcie) continue;
    const bool to_host = topology_[port.device].kind == DeviceKind::Cpu ||
                         topology_[topology_[port.peer].device].kind == DeviceKind::Cpu;
    directions_[index(port.peer)].goodput = pcie_goodput(
        parameters, to_host ? host_link(parameters.pcie, topology_.gpu_count()) : parameters.pcie,
        devices_of(port.peer));
  }
  const FaultSchedule faults(scenario.faults, topology_, parameters, scenario.seed);
  for (const Fault& fault : scenario.faults) {
    for (const PortId receiver : fault.channels) {
      const Port& port = topology_[receiver];
      if (port.kind == LinkKind::Pcie || timelines_.contains(port.peer)) continue;
      timelines_.emplace(port.peer, faults.channel(receiver, kinds_.at(port.kind).ber).periods);
    }
  }
}

void Links::set_workload_start(Time start) {
  for (auto& [port, timeline] : timelines_) {
    timeline.set_workload_start(start);
    plan_change(port, 0);
  }
}

void Links::set_format(PortId port, LineFormat format, Time now) {
  directions_[index(port)].format = format;
  refresh(port, now);
}

void Links::clear_loads(Time now) {
  for (const PortId port : replaying_) {
    Direction& direction = directions_[index(port)];
    sum_until(direction, now);
    direction.replays_per_ps = direction.credit_stall = direction.replay_stall = 0;
  }
  replaying_.clear();
  recovery_due_ = kNever;
}

void Links::set_load(PortId port, double bytes_per_ps, Time now) {
  Direction& direction = directions_[index(port)];
  const Goodput& goodput = direction.goodput;
  if (goodput.is_flawless()) return;
  sum_until(direction, now);
  const double carried = std::min(bytes_per_ps, goodput.bytes_per_ps);
  direction.replays_per_ps = carried * goodput.replays_per_byte;
  direction.credit_stall = carried * goodput.credit_stall_ps_per_byte;
  direction.replay_stall = carried * goodput.replay_stall_ps_per_byte;
  replaying_.push_back(port);

  if (direction.recoveries_to_go == 0) direction.recoveries_to_go = -std::log(random_of(port).uniform());
  const double recoveries_per_ps = direction.replays_per_ps * goodput.recoveries_per_replay;
  const double wait_ps =
      std::max({0.0, direction.recoveries_to_go / recoveries_per_ps,
                static_cast<double>(direction.steady_since - now) + goodput.time_to_limit_ps});
  if (recoveries_per_ps == 0 || wait_ps >= static_cast<double>(recovery_due_ - now)) return;
  recovery_due_ = now + static_cast<Time>(wait_ps);
  recovering_next_ = port;
}

void Links::on_due(Time now) {
  if (recovery_due_ <= now) {
    const PortId port = recovering_next_;
    ports_.start_recovery(port, random_of(port).chance(goodput(port).fruitless_chance), now);
    set_format(port, {}, now);
    directions_[index(port)].recoveries_to_go = 0;
    recovery_due_ = kNever;
  }
  while (!changes_.empty() && changes_.top().first <= now) {
    const PortId port = changes_.top().second;
    changes_.pop();
    refresh(port, now);
    plan_change(port, now);
  }
}

void Links::count_replays(Time now, std::vector<PortCounts>& counts) {
  clear_loads(now);
  for (std::size_t id = 0; id < directions_.size(); ++id) {
    Direction& direction = directions_[id];
    if (direction.replays == 0) continue;
    sum_until(direction, now);
    const Port& port = topology_.ports[id];
    const LinkParameters& link = kinds_.at(port.kind);
    Random& random = random_of(static_cast<PortId>(id));
    // The channel has drawn the failures. The replays are drawn from among those, so the two counts agree.
    const Count replays =
        random.binomial(ports_.failures(port.peer, now), direction.replays / direction.failures);
    const double resent_flits = static_cast<double>(replays) * direction.resent_flits / direction.replays;
    const FecBlock block = fec_block(link);
    (link.replay.unit == RetryUnit::Packet ? counts[id].replays_tx : counts[id].plr_retries) += replays;
    counts[id].replayed_flits_tx += std::llround(resent_flits);
    counts[id].plr_resent_codewords += std::llround(resent_flits * block.codewords / block.flits);
    counts[index(port.peer)].replays_rx +=
        random.binomial(replays, direction.intact_markers / direction.replays);
  }
}

void Links::count_stalls(Time now, std::vector<PortCounts>& counts) const {
  for (std::size_t id = 0; has_errors_ && id < directions_.size(); ++id) {
    Direction copy = directions_[id];
    sum_until(copy, now);
    counts[id].credit_stall_ps += std::llround(copy.credit_stall_ps);
    counts[id].replay_stall_ps += std::llround(copy.replay_stall_ps);
  }
}

std::vector<double> Links::expected_replays(Time now) const {
  std::vector<double> replays;
  replays.reserve(directions_.size());
  for (const Direction& direction : directions_)
    replays.push_back(direction.replays +
                      direction.replays_per_ps * static_cast<double>(now - direction.summed_until));
  return replays;
}

LinkDevices Links::devices_of(PortId port) const {
  return {.from_switch = !is_endpoint(topology_[topology_[port].device].kind),
          .to_switch = !is_endpoint(topology_[topology_.across(port)].kind)};
}

void Links::sum_until(Direction& direction, Time now) {
  const Goodput& goodput = direction.goodput;
  const auto elapsed_ps = static_cast<double>(now - std::exchange(direction.summed_until, now));
  const double replays = direction.replays_per_ps * elapsed_ps;
  direction.failures += goodput.failures_per_ps * elapsed_ps;
  direction.replays += replays;
  direction.intact_markers += replays * goodput.marker_success;
  direction.resent_flits += replays * goodput.flits_per_replay;
  direction.credit_stall_ps += direction.credit_stall * elapsed_ps;
  direction.replay_stall_ps += direction.replay_stall * elapsed_ps;
  direction.recoveries_to_go -= replays * goodput.recoveries_per_replay;
}

void Links::refresh(PortId port, Time now) {
  Direction& direction = directions_[index(port)];
  sum_until(direction, now);
  direction.steady_since = now;
  direction.goodput = {};
  if (direction.format.lanes == 0) return;

  Known wanted{.kind = topology_[port].kind, .devices = devices_of(port), .format = direction.format};
  const LinkParameters& link = kinds_.at(wanted.kind);
  wanted.conditions.fill({.ber = link.ber});
  if (const auto faulty = timelines_.find(port); faulty != timelines_.end())
    wanted.conditions = faulty->second.at(now);
  const auto known = std::ranges::find_if(known_, [&](const Known& other) {
    return std::tie(other.kind, other.devices, other.format, other.conditions) ==
           std::tie(wanted.kind, wanted.devices, wanted.format, wanted.conditions);
  });
  if (known != known_.end()) {
    direction.goodput = known->goodput;
    return;
  }
  direction.goodput = wanted.goodput =
      nvlink_goodput(scenario_.parameters(), link, wanted.devices, wanted.format, wanted.conditions);
  known_.push_back(wanted);
  has_errors_ |= !wanted.goodput.is_flawless();
}

void Links::plan_change(PortId port, Time now) {
  const Time next = timelines_.at(port).next_change_after(now);
  if (next != kNever) changes_.emplace(next, port);
}

Random& Links::random_of(PortId port) {
  const auto found = randoms_.find(port);
  if (found != randoms_.end()) return found->second;
  return randoms_.try_emplace(port, scenario_.seed, topology_[port].name + ".replays").first->second;
}

}  // namespace nvlsim
