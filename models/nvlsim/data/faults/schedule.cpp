#include "nvlsim/data/faults/schedule.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace nvlsim {
namespace {

using Episodes = std::vector<const Episode*>;

bool covers(const Fault& fault, int lane) { return fault.lane.value_or(lane) == lane; }
Time end_of(Time at, Time duration) { return later_by(std::max<Time>(at, 0), duration); }

Time ramp_step_start(const Episode& episode, int step) {
  const Fault& fault = *episode.fault;
  return end_of(episode.at, fault.ramp_time / fault.ramp_steps() * step);
}

double ber_at(const Episode& episode, Time time) {
  const Fault& fault = *episode.fault;
  const int steps = fault.ramp_steps();
  int step = 0;
  while (step < steps && ramp_step_start(episode, step + 1) <= time) ++step;
  if (step == 0) return fault.ber;
  return step == steps ? fault.ramp_to : fault.ber * std::pow(fault.ramp_to / fault.ber, 1.0 * step / steps);
}

/// A fault for each step of a ramp.
void add_excerpt(const Episode& episode, PortId receiver, Time from, Time until, std::vector<Fault>& faults) {
  const int steps = episode.fault->ramp_steps();
  for (int step = 0; step <= steps; ++step) {
    const Time begin = std::max(from, step == 0 ? episode.at : ramp_step_start(episode, step));
    const Time end = std::min(episode.until, step == steps ? kNever : ramp_step_start(episode, step + 1));
    if (begin >= std::min(end, until)) continue;
    faults.push_back({.kind = episode.kind(),
                      .target = std::string(episode.target),
                      .channels = {receiver},
                      .lane = episode.fault->lane,
                      .at = begin - from,
                      .duration = end == kNever ? kNever : end - begin,
                      .ber = ber_at(episode, begin),
                      .burst = episode.fault->burst,
                      .stuck_at_one = episode.fault->stuck_at_one,
                      .devices = {episode.devices.begin(), episode.devices.end()},
                      .linger = std::max(begin, episode.onset()) - begin});
  }
}

/// Calls `action(from, holding)` for each stretch in which none of the episodes changes, from kBoot on.
template <class Action>
void for_each_stretch(const Episodes& episodes, Action action) {
  std::set<Time> changes{kBoot};
  for (const Episode* episode : episodes) {
    changes.insert({episode->at, episode->onset(), episode->until});
    for (int step = episode->fault->ramp_steps(); step > 0; --step)
      changes.insert(std::min(episode->until, ramp_step_start(*episode, step)));
  }
  changes.erase(kNever);
  Episodes holding;
  auto next = episodes.begin();
  for (const Time from : changes) {
    for (; next != episodes.end() && (*next)->at <= from; ++next) holding.push_back(*next);
    std::erase_if(holding, [&](const Episode* episode) { return episode->until <= from; });
    action(from, holding);
  }
}

void silence(LaneConditions& lanes, const Fault& fault, LaneSignal signal) {
  for (int lane = 0; lane < kMaxLanes; ++lane) {
    if (covers(fault, lane)) lanes[lane].signal = signal;
  }
}

void add_noise(LaneConditions& lanes, const Fault& fault, double ber) {
  for (int lane = 0; lane < kMaxLanes; ++lane) {
    if (!covers(fault, lane)) continue;
    lanes[lane].ber = std::min(kHighestBer, lanes[lane].ber + ber);
    lanes[lane].burst = std::max(lanes[lane].burst, fault.burst);
  }
}

void worsen(LanePeriod& period, const Episode& episode) {
  using enum FaultKind;
  using enum LaneSignal;
  const Fault& fault = *episode.fault;
  switch (fault.kind) {
    case Ber: add_noise(period.lanes, fault, ber_at(episode, period.from)); break;
    case LaneStuck: silence(period.lanes, fault, fault.stuck_at_one ? StuckAt1 : StuckAt0); break;
    case LaneDown:
    case LinkDown: silence(period.lanes, fault, Dead); break;
    case SwitchDown:
    case GpuDown:
      period.protocol_faults.stalls = true;
      if (period.from >= episode.onset()) silence(period.lanes, fault, Dead);
      break;
    case NoLock: period.protocol_faults.never_locks = true; break;
    case LostAcks: period.protocol_faults.loses_acks = true; break;
    case LostCredits: period.protocol_faults.loses_credits = true; break;
    case Poison: period.protocol_faults.poisons = true; break;
    case PortStall: period.protocol_faults.stalls = true; break;
    default: break;
  }
}

void rewire(LaneWiring& wiring, const Fault& fault) {
  if (fault.kind == FaultKind::Reversal) wiring.reversed = true;
  if (fault.kind == FaultKind::RateLimit)
    wiring.max_rate_gbps = std::min(wiring.max_rate_gbps, fault.max_rate_gbps);
  for (int lane = 0; lane < kMaxLanes; ++lane) {
    if (!covers(fault, lane)) continue;
    wiring.inverted[lane] |= fault.kind == FaultKind::Polarity;
    wiring.skew_ui[lane] = std::max(wiring.skew_ui[lane], fault.skew_ui);
  }
}

/// A link has a connector at each end, so gaps add up. It has one cable and one coolant: the last named.
void refit(Fitting& fitting, const Fault& fault) {
  for (int lane = 0; lane < kMaxLanes; ++lane) fitting.gap_mm[lane] += covers(fault, lane) ? fault.gap_mm : 0;
  if (fault.cable_m > 0) fitting.cable_m = fault.cable_m;
  if (fault.coolant_c > 0) fitting.coolant_c = fault.coolant_c;
  fitting.efficiency = std::min(fitting.efficiency, fault.efficiency);
}

}  // namespace

std::string Episode::name() const { return fault_kind_names()[index(kind())] + ' ' + std::string(target); }

FaultSchedule::FaultSchedule(const std::vector<Fault>& faults, const Topology& topology,
                             const Parameters& parameters, std::uint64_t seed, Heats heats)
    : topology_(topology),
      parameters_(parameters),
      seed_(seed),
      heats_(heats),
      into_(topology.ports.size()),
      latest_ends_(into_.size()) {
  for (const Fault& fault : faults) add_episodes(fault);
  std::ranges::stable_sort(episodes_, {}, &Episode::at);
  for (const Episode& episode : episodes_) {
    for (const PortId receiver : episode.channels) into_[index(receiver)].push_back(&episode);
  }
  for (std::size_t receiver = 0; receiver < into_.size(); ++receiver)
    list_ends(static_cast<PortId>(receiver));
}

void FaultSchedule::list_ends(PortId receiver) {
  std::vector<Time>& ends = latest_ends_[index(receiver)];
  ends.clear();
  for (const Episode* episode : episodes_into(receiver))
    ends.push_back(ends.empty() ? episode->until : std::max(ends.back(), episode->until));
}

void FaultSchedule::cure(PortId port, Time time) {
  for (const PortId receiver : {port, topology_[port].peer}) {
    for (const Episode*& episode : into_[index(receiver)]) {
      if (!episode->holds_at(time) || episode->is_wiring()) continue;
      episode = &cured_.emplace_back(*episode);
      cured_.back().until = time;
    }
    list_ends(receiver);
  }
}

std::vector<Fault> FaultSchedule::excerpt(Time from, Time until) const {
  std::vector<Fault> faults;
  for (std::size_t id = 0; id < into_.size(); ++id) {
    const auto receiver = static_cast<PortId>(id);
    for (const Episode* episode : episodes_into(receiver, from)) {
      if (episode->at >= until) break;
      if (episode->is_wiring() || episode->sets_margins()) continue;
      add_excerpt(*episode, receiver, from, until, faults);
    }
  }
  return faults;
}

std::span<const Episode* const> FaultSchedule::episodes_into(PortId receiver, Time from) const {
  const std::vector<Time>& ends = latest_ends_[index(receiver)];
  auto first = std::ranges::upper_bound(ends, from);
  if (first != ends.begin()) first = std::ranges::lower_bound(ends, first[-1]);
  return std::span(episodes_into(receiver)).subspan(first - ends.begin());
}

void FaultSchedule::add_episodes(const Fault& fault) {
  if (fault.mtbf_ps == 0) {
    Time at = fault.at;
    do {
      episodes_.push_back(
          {&fault, fault.target, fault.channels, fault.devices, at, end_of(at, fault.duration)});
    } while (fault.every != kNever && (at = later_by(at, fault.every)) < fault.recurs_until);
    return;
  }
  for (const FaultSite& site : fault.sites) {
    Random random(seed_, site.target + ' ' + describe(fault));
    for (Time sound_from = fault.at; sound_from < fault.recurs_until; sound_from = episodes_.back().until) {
      const double wait_ps = -std::log(random.uniform()) * fault.mtbf_ps;
      if (wait_ps >= static_cast<double>(fault.recurs_until - sound_from)) break;
      const Time at = sound_from + static_cast<Time>(wait_ps);
      episodes_.push_back({&fault, site.target, site.channels, site.devices, at, end_of(at, fault.duration)});
    }
  }
}

ChannelFaults FaultSchedule::channel(PortId receiver, double healthy_ber) const {
  ChannelFaults faults;
  for (const Episode* episode : episodes_into(receiver)) {
    rewire(faults.wiring, *episode->fault);
    if (episode->kind() == FaultKind::BitFlip) faults.directed.push_back(episode->fault->flip);
  }
  for_each_stretch(episodes_into(receiver), [&](Time from, const Episodes& holding) {
    LanePeriod& period = faults.periods.emplace_back(LanePeriod{.from = from});
    period.lanes.fill({.ber = healthy_ber});
    for (const Episode* episode : holding) worsen(period, *episode);
  });
  if (const std::optional<LaneHeat> cold = heat(receiver)) faults.heat_bers = cold->reading().bers;
  return faults;
}

std::optional<LaneHeat> FaultSchedule::heat(PortId receiver) const {
  Episodes own;
  std::ranges::copy_if(episodes_into(receiver), std::back_inserter(own), &Episode::sets_margins);
  if (own.empty() && (heats_ == Heats::NamedLinks || !is_nvlink(topology_[receiver].kind)))
    return std::nullopt;
  std::vector<Fitting> fittings;
  for_each_stretch(own, [&](Time from, const Episodes& holding) {
    Fitting& fitting = fittings.emplace_back(Fitting{.from = from, .coolant_c = parameters_.heat.coolant_c});
    for (const Episode* episode : holding) refit(fitting, *episode->fault);
  });
  return LaneHeat(parameters_, parameters_.links[topology_[receiver].link_class], std::move(fittings),
                  Random(seed_, topology_[receiver].name + ".margins"));
}

}  // namespace nvlsim
