#include "nvlsim/engine/job/steady_load.h"

#include <limits>
#include <utility>

namespace nvlsim {
namespace {

// Shares of a link's full rate:
constexpr double kSilentShare = 1e-3;
constexpr double kCrawlingShare = 0.05;
/// With fewer in a step, the formula knows their rate better.
constexpr Count kTellingRewinds = 100;

Links::Load load_of(const StepProfile& step, PortId port, PortId peer) {
  const PortTraffic& own = step.ports[index(port)];
  const auto rate = [&](Count count) { return static_cast<double>(count) / static_cast<double>(step.time); };
  Links::Load load{.bytes_per_ps = rate(own.raw_bytes),
                   .with_data = own.data_bytes > 0,
                   .returning_bytes_per_ps = rate(step.ports[index(peer)].raw_bytes)};
  if (own.rewinds >= kTellingRewinds)
    load.replays = {rate(own.rewinds), rate(own.intact_markers), rate(own.resent_flits)};
  return load;
}

}  // namespace

SteadyLoad::SteadyLoad(const Scenario& scenario, FaultSchedule& schedule, RealPorts& ports)
    : scenario_(scenario),
      topology_(scenario.system.topology),
      schedule_(schedule),
      ports_(ports),
      links_(scenario, schedule, ports),
      earlier_traffic_(topology_.ports.size()) {}

void SteadyLoad::set_workload_start(Time start) {
  links_.set_workload_start(start);
  changed_at_ = std::min(changed_at_, start);
  // The pauses within a step are not known, so no link rests.
  for (const Port& port : topology_.ports) {
    if (is_nvlink(port.kind) && scenario_.link(port.peer).power.when_idle != IdlePolicy::StayActive)
      ports_.carry_flows(port.peer, true, start);
  }
}

void SteadyLoad::set_format(PortId port, LineFormat format, Time now) {
  links_.set_format(port, format, now);
  changed_at_ = now;
}

void SteadyLoad::use_routes(const Routes& routes, Time now) {
  dead_links_ = routes.dead_ports();
  std::ranges::sort(dead_links_);
  changed_at_ = now;
}

void SteadyLoad::step(Time now) {
  if (links_.next_due() == now) {
    if (links_.on_due(now)) changed_at_ = now;
    return;
  }
  changed_at_ = kNever;
  look_again();
  on_change(now);
}

void SteadyLoad::look_again() {
  doubtful_.clear();
  for (std::size_t id = 0; id < topology_.ports.size(); ++id) {
    const auto port = static_cast<PortId>(id);
    if ((links_.is_impaired(port) || links_.load_matters(port)) &&
        !std::ranges::binary_search(dead_links_, std::min(port, topology_[port].peer)))
      doubtful_.push_back(port);
  }
}

bool SteadyLoad::is_silent(PortId port) const { return links_.rate_share(port) < kSilentShare; }

FabricState SteadyLoad::state(Time now) const {
  FabricState state{.dead_links = dead_links_};
  for (const PortId port : doubtful_) {
    if (!links_.is_impaired(port) || is_silent(port)) continue;
    const LinkParameters& link = scenario_.link(port);
    const LineFormat format = links_.format(port);
    LaneConditions conditions{};
    const LaneConditions all = links_.conditions_at(port, now);
    for (int lane = 0; lane < link.lanes; ++lane) {
      if ((format.lanes >> lane & 1) != 0 && all[lane].ber > link.ber)
        conditions[lane] = {all[lane].ber, all[lane].burst};
    }
    if (format != full_format(link) || conditions != LaneConditions{})
      state.impaired.push_back(
          {port, format.lanes, format.rate_step, links_.rate_share(port) < kCrawlingShare, conditions});
  }
  return state;
}

template <class Wanted>
std::vector<PortId> SteadyLoad::ports_of(const StepProfile& step, Wanted wanted) const {
  std::vector<PortId> found;
  std::ranges::copy_if(doubtful_, std::back_inserter(found),
                       [&](PortId port) { return step.ports[index(port)].packets > 0 && wanted(port); });
  return found;
}

std::vector<PortId> SteadyLoad::silent_ports(const StepProfile& step) const {
  return ports_of(step, [this](PortId port) { return is_silent(port); });
}

std::vector<PortId> SteadyLoad::stalled_ports(const StepProfile& step, Time now) const {
  return ports_of(step, [&](PortId port) {
    return links_.format(port).lanes != 0 && links_.protocol_faults_at(port, now).stalls;
  });
}

std::vector<PortId> SteadyLoad::poisoning_ports(const StepProfile& step, Time now) const {
  return ports_of(step, [&](PortId port) {
    return step.ports[index(port)].data_bytes > 0 && links_.protocol_faults_at(port, now).poisons;
  });
}

void SteadyLoad::run(const StepProfile& step, Time now) {
  stop(now);
  if (&step != profile_) {
    earlier_traffic_ = traffic(now);
    earlier_steps_ += std::exchange(ended_steps_, 0);
    profile_ = &step;
  }
  running_since_ = now;
  loaded_ = doubtful_;
  for (const PortId port : loaded_) links_.set_load(port, load_of(step, port, topology_[port].peer), now);
}

void SteadyLoad::wait_for(const std::vector<PortId>& silent, Time now) {
  stop(now);
  loaded_ = silent;
  for (const PortId port : loaded_) links_.set_load(port, {std::numeric_limits<double>::max()}, now);
}

void SteadyLoad::stop(Time now) {
  ended_steps_ = steps_of_profile(now);
  running_since_ = kNever;
  for (const PortId port : loaded_) links_.set_load(port, {}, now);
}

double SteadyLoad::steps_of_profile(Time now) const {
  return ended_steps_ + (now > running_since_ ? in_units(now - running_since_, profile_->time) : 0);
}

std::vector<PortCounts> SteadyLoad::traffic(Time now) const {
  std::vector<PortCounts> counts = earlier_traffic_;
  if (profile_ == nullptr) return counts;
  const auto in_all = [steps = steps_of_profile(now)](Count each) {
    return static_cast<Count>(static_cast<double>(each) * steps + 0.5L);
  };
  for (std::size_t id = 0; id < counts.size(); ++id) {
    const PortTraffic& step = profile_->ports[id];
    if (step.packets == 0) continue;
    PortCounts& own = counts[id];
    PortCounts& far_end = counts[index(topology_.ports[id].peer)];
    far_end.packets_rx = own.packets_tx += in_all(step.packets);
    far_end.data_rx_bytes = own.data_tx_bytes += in_all(step.data_bytes);
    far_end.raw_rx_bytes = own.raw_tx_bytes += in_all(step.raw_bytes);
    own.dataless_tx_bytes += in_all(step.dataless_bytes);
    own.framing_tx_bytes += in_all(step.framing_bytes);
    own.credit_stall_ps += in_all(step.credit_stall_ps);
    own.replay_stall_ps += in_all(step.replay_stall_ps);
  }
  return counts;
}

PortCounts SteadyLoad::counts(PortId port, Time now) {
  PortCounts counts = ports_.counts(port, now);
  const Links::Expected expected = links_.expected_until(port, now);
  counts.*replay_counter(scenario_.link(port)) += std::llround(expected.replays + expected.timeouts);
  return counts;
}

void SteadyLoad::replace(PortId link, Time time, Time now) {
  schedule_.cure(link, time);
  links_.follow_schedule(link, schedule_, now);
}

FluidModel::Totals SteadyLoad::final_totals(Time now) {
  Totals totals{traffic(now)};
  links_.count_replays(now, totals.ports);
  return totals;
}

FluidModel::CountSnapshot SteadyLoad::snapshot(Time now) const {
  return {traffic(now), links_.expected_until(now), steps(now)};
}

}  // namespace nvlsim
