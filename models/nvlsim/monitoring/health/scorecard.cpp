#include "nvlsim/monitoring/health/scorecard.h"

#include <fmt/core.h>

#include <algorithm>

#include "nvlsim/base/core/text.h"
#include "nvlsim/monitoring/telemetry/wiring.h"

namespace nvlsim {
namespace {

/// Errors that FEC has corrected cost nothing.
bool has_suffered(const PortRecord& port, const LinkParameters& link) {
  const PortCounts& truth = port.truth.values;
  const Count errors = truth.crc_flit_errors + truth.fec_uncorrectable + truth.replays_tx +
                       truth.plr_retries + truth.recoveries_succeeded + truth.recoveries_failed;
  const bool is_slow = port.state == "active" && port.active_lanes * port.lane_rate_gbps <
                                                     kLeastRateShare * link.lanes * link.lane_rate_gbps;
  return errors > 0 || is_slow || port.state == "fault";
}

bool names_cause(const Event& event, std::string_view cause) {
  return std::ranges::any_of(split(event.cause, ';'),
                             [&](std::string_view each) { return trim(each) == cause; });
}

std::vector<const Event*> deaths_until(const Result& result, Time end) {
  std::vector<const Event*> deaths;
  for (const Event& event : result.events) {
    if ((event.kind == "fault" || event.kind == "job_failed") && event.time <= end) deaths.push_back(&event);
  }
  return deaths;
}

std::optional<Time> first_death_by(const Event& injection, const std::vector<const Event*>& deaths) {
  const auto death = std::ranges::find_if(deaths, [&](const Event* each) {
    return each->time >= injection.time && names_cause(*each, injection.cause);
  });
  return death == deaths.end() ? std::nullopt : std::optional((*death)->time);
}

}  // namespace

const std::vector<std::string>& detection_names() {
  static const std::vector<std::string> names{"caught", "missed", "false_alarm", "harmless"};
  return names;
}

Scorecard::Scorecard(const Host& host, std::size_t last) {
  const Result& result = host.result();
  const Topology& topology = host.topology();
  const Time end = last == host.last_reading() ? kNever : host.times()[last];
  std::map<PortName, std::size_t> positions;
  for (std::size_t id = 0; id < topology.ports.size(); ++id) positions[name_of(topology, PortId(id))] = id;
  const std::vector<const Event*> deaths = deaths_until(result, end);
  std::set<std::string> known;
  for (const Event& event : result.events) {
    if (event.kind != "injected" || event.time > end) continue;
    const std::string name = fmt::format("{}: {}", printable(event.place), printable(event.detail));
    // A fault that comes and goes is reckoned from its first time.
    if (!known.insert(name).second) continue;
    InjectedFault& fault = faults_.emplace_back(InjectedFault{name, std::max<Time>(0, event.time)});
    for (const PortName port : ports_struck_by(event, topology)) {
      if (!positions.contains(port)) continue;
      for (const std::size_t id :
           {positions[port], std::size_t{index(topology.ports[positions[port]].peer)}}) {
        const PortName side = name_of(topology, PortId(id));
        fault.places.insert({side, side.owner()});
        fault.has_cost |= has_suffered(end == kNever ? result.ports[id] : port_at(result, id, last),
                                       host.parameters().link);
      }
    }
    fault.fatal_at = first_death_by(event, deaths);
    // Packets that are held back move no counter, and hold up the job all the same.
    fault.has_cost |=
        fault.fatal_at || (event.injected_kind() == "port_stall" && result.traffic.packets_delivered > 0);
  }
}

bool Scorecard::has_fault(PortName port) const {
  return std::ranges::any_of(faults_,
                             [&](const InjectedFault& fault) { return fault.places.contains(port); });
}

void Scorecard::add(const HealthFinding& alarm, Time now) {
  bool is_true = false;
  for (InjectedFault& fault : faults_) {
    const bool is_meant =
        alarm.places.empty()
            ? fault.has_cost
            : std::ranges::any_of(alarm.places, [&](PortName place) { return fault.places.contains(place); });
    // The GPUs that waited for a dead peer log that too.
    const bool follows = alarm.rule == "xid" && fault.fatal_at && *fault.fatal_at <= now;
    is_true |= fault.at <= now && (is_meant || follows);
    if (fault.at <= now && is_meant) fault.caught = std::min(fault.caught.value_or(now), now);
  }
  if (is_true) return;
  Time& first = false_alarms_.try_emplace(fmt::format("{}: {}", places_text(alarm.places), alarm.rule), now)
                    .first->second;
  first = std::min(first, now);
}

std::vector<TruthCheck> Scorecard::truth() const {
  std::vector<TruthCheck> truth;
  for (const InjectedFault& fault : faults_) {
    TruthCheck& check = truth.emplace_back(
        TruthCheck{fault.has_cost ? Detection::Missed : Detection::Harmless, fault.name, fault.at});
    if (!fault.caught) continue;
    check.detection = Detection::Caught;
    check.delay = *fault.caught - fault.at;
    if (fault.fatal_at) check.warning = std::max<Time>(0, *fault.fatal_at - *fault.caught);
  }
  for (const auto& [subject, time] : false_alarms_) truth.push_back({Detection::FalseAlarm, subject, time});
  std::ranges::stable_sort(truth.begin() + std::ssize(faults_), truth.end(), {}, &TruthCheck::at);
  return truth;
}

AlertScore Scorecard::score(std::string rule) const {
  constexpr std::array kTallies{&AlertScore::caught, &AlertScore::missed, &AlertScore::false_alarms,
                                &AlertScore::harmless};
  AlertScore score{std::move(rule)};
  for (const TruthCheck& check : truth()) {
    ++(score.*kTallies[index(check.detection)]);
    if (check.warning) score.warnings.push_back(*check.warning);
  }
  return score;
}

}  // namespace nvlsim
