// What the tests of counters share.
#pragma once

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "nvlsim/monitoring/health/check.h"
#include "nvlsim/monitoring/health/paste.h"
#include "nvlsim/monitoring/telemetry/smi.h"
#include "support/simulation.h"

namespace nvlsim::test {

inline SyntheticTraffic idle_for(Time duration) { return {.pattern = "idle", .duration = duration}; }

inline Snapshot snapshot_at_end(const Result& result) {
  const Host host(result);
  return host.snapshot(host.last_reading());
}

/// At a port, or DCGM's total at a device.
inline std::optional<Count> shown_at(const Snapshot& snapshot, const std::string& place, CounterSlot slot) {
  if (const std::optional<PortName> port = port_named(place))
    return value_of(snapshot.link(*port)->values, slot);
  const PortName first_port = *port_named(place + (place.starts_with("gpu") ? ".link0" : ".port0"));
  return value_of(snapshot.device(first_port)->totals, slot);
}

inline Result run_sampled(const Rig& rig, const SyntheticTraffic& traffic, Time interval) {
  Scenario scenario = scenario_of(rig);
  scenario.work = traffic;
  scenario.sample_interval = interval;
  return simulate(scenario);
}

/// One command's output after another's, as an operator would gather them.
inline std::string smi_text(const Snapshot& snapshot, std::initializer_list<SmiView> views) {
  std::string text;
  for (const SmiView view : views) text += format_smi(snapshot, {view});
  return text;
}

/// Of a text that holds one host.
inline Snapshot read_paste(std::string_view text, std::string_view source) {
  std::map<std::string, Snapshot> hosts = read_pasted_hosts(text, source);
  EXPECT_EQ(hosts.size(), 1);
  return std::move(hosts.begin()->second);
}

inline std::shared_ptr<const System> shared_system(const std::string& name) {
  return std::make_shared<const System>(load_resolved_system(name));
}

struct Circumstances {
  std::string system;
  std::optional<Time> elapsed;
  std::string before;
};

inline Evidence evidence_in(const std::string& text, const Circumstances& known = {}) {
  return evidence_from(
      known.before.empty() ? std::nullopt : std::optional(read_paste(known.before, "before")),
      read_paste(text, "paste"), known.elapsed, known.system.empty() ? nullptr : shared_system(known.system),
      std::nullopt);
}

/// "faulty: link_down at gpu3.link3,5", with each finding that is more than a note.
inline std::string verdict_of(const HealthReport& report) {
  std::string text = health_names()[index(report.verdict)];
  for (const HealthFinding& finding : report.findings) {
    if (finding.health == MachineHealth::Healthy) continue;
    text += fmt::format("{} {}{}{}", &finding == report.findings.data() ? ":" : ";", finding.rule,
                        finding.places.empty() ? "" : " at ", places_text(finding.places));
  }
  return text;
}

inline std::string verdict_on(const std::string& text, const Circumstances& known = {},
                              HealthPolicy policy = HealthPolicy::Dcgm) {
  return verdict_of(check_health(evidence_in(text, known), policy));
}

}  // namespace nvlsim::test
