// A monitor that checks every reading of a result, and how its alarms compare with the injected faults.
#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <set>

#include "nvlsim/base/core/text.h"
#include "nvlsim/monitoring/health/check.h"
#include "nvlsim/monitoring/telemetry/wiring.h"

namespace nvlsim {
namespace {

/// A fault that a run was given, with both ends of each of its links.
struct InjectedFault {
  std::string name;
  Time at;
  std::set<PortName> places;  // and the devices that they are on
  std::optional<Time> caught;
};

std::vector<InjectedFault> injuries_until(Time end, const Host& host) {
  const Topology& topology = host.topology();
  std::map<PortName, PortName> peers;
  for (std::size_t id = 0; id < topology.ports.size(); ++id)
    peers[name_of(topology, PortId(id))] = name_of(topology, topology.ports[id].peer);
  std::vector<InjectedFault> injected_faults;
  std::set<std::string> known;
  for (const Event& event : host.result().events) {
    const std::string name = fmt::format("{}: {}", printable(event.place), printable(event.detail));
    // A fault that comes and goes is reckoned from its first time.
    if (event.kind != "injected" || event.time > end || !known.insert(name).second) continue;
    InjectedFault& injected =
        injected_faults.emplace_back(InjectedFault{name, std::max<Time>(0, event.time)});
    for (const PortName port : ports_struck_by(event, topology))
      injected.places.insert({port, port.owner(), peers[port], peers[port].owner()});
  }
  return injected_faults;
}

/// Marks the faults that an alarm points at, and says whether there is one.
bool credit_alarm(const HealthFinding& alarm, Time now, std::vector<InjectedFault>& injected_faults) {
  bool is_true = false;
  for (InjectedFault& injected : injected_faults) {
    const bool is_meant =
        std::ranges::any_of(alarm.places, [&](PortName place) { return injected.places.contains(place); });
    if (injected.at > now || !is_meant) continue;
    is_true = true;
    if (!injected.caught) injected.caught = now;
  }
  return is_true;
}

}  // namespace

HealthReport check_health(const Host& host, std::size_t last, HealthPolicy policy) {
  HealthReport report = check_health(evidence_from(host, std::nullopt, last), policy);
  std::vector<InjectedFault> injected_faults = injuries_until(host.times()[last], host);
  std::vector<TruthCheck> false_alarms;
  // The monitor's alarms take the place of those over the whole run, which a reset or a mean can hide.
  std::erase_if(report.findings, std::mem_fn(&HealthFinding::is_alarm));
  std::map<std::pair<std::vector<PortName>, std::string>, HealthFinding> alarms;
  for (std::size_t reading = 0; reading <= last; ++reading) {
    const Time now = host.times()[reading];
    const std::optional<std::size_t> first = reading > 0 ? std::optional(reading - 1) : std::nullopt;
    for (HealthFinding& alarm : check_health(evidence_from(host, first, reading), policy).findings) {
      if (!alarm.is_alarm()) continue;
      const bool is_true = credit_alarm(alarm, now, injected_faults);
      alarm.first_seen = now;
      if (alarms.try_emplace({alarm.places, alarm.rule}, alarm).second && !is_true)
        false_alarms.push_back(
            {Detection::FalseAlarm, fmt::format("{}: {}", places_text(alarm.places), alarm.rule), now});
    }
  }
  for (auto& [key, alarm] : alarms) report.findings.push_back(std::move(alarm));
  report.conclude();
  report.truth.emplace();
  for (const InjectedFault& injected : injected_faults) {
    report.truth->push_back({injected.caught ? Detection::Caught : Detection::Missed, injected.name,
                             injected.at,
                             injected.caught ? std::optional(*injected.caught - injected.at) : std::nullopt});
  }
  report.truth->insert(report.truth->end(), false_alarms.begin(), false_alarms.end());
  return report;
}

}  // namespace nvlsim
