#include "nvlsim/engine/simulation/zoom.h"

#include <fmt/core.h>

#include <algorithm>

#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"

namespace nvlsim {
namespace {

/// The first sign of trouble on a link. In a long job that has failed, that of the outage that it first
/// failed for, or else the failure itself.
std::vector<Event>::const_iterator first_failure(const Result& result) {
  const std::vector<Event>& events = result.events;
  const auto is_trouble = [](const Event& event) {
    return event.time >= 0 && (event.kind == "recovery" || event.kind == "retrain" || event.kind == "fault");
  };
  const auto job_failure = result.job ? std::ranges::find(events, "job_failed", &Event::kind) : events.end();
  if (job_failure == events.end()) return std::ranges::find_if(events, is_trouble);
  auto first = job_failure;
  for (auto event = job_failure; event != events.begin();) {
    --event;
    if (event->cause != job_failure->cause) continue;
    if (event->kind == "active") break;
    if (is_trouble(*event)) first = event;
  }
  return first;
}

/// Aims at the run-up to the failure, and a little of what follows. False if there is none.
bool aim_at_failure(const Topology& topology, const Result& result, Probes& probes) {
  const auto failure = first_failure(result);
  if (failure == result.events.end()) return (probes.zoom->from = probes.zoom->otherwise_from).has_value();
  Zoom& zoom = *probes.zoom;
  zoom.from = std::max<Time>(0, failure->time - zoom.length + zoom.length / 10);
  const auto port = std::ranges::find(topology.ports, failure->place, &Port::name);
  if (probes.are_ports_default && port != topology.ports.end()) {
    probes.ports = {port->peer, topology[port->peer].peer};
    std::ranges::sort(probes.ports);
  }
  return true;
}

}  // namespace

Scenario without_zoom(Scenario scenario) {
  scenario.probes = {.timeline_file = scenario.probes.timeline_file};
  return scenario;
}

std::optional<Scenario> aim_zoom(Scenario scenario, Result& result) {
  const Topology& topology = scenario.system.topology;
  Probes& probes = scenario.probes;
  if (!probes.zoom->from && !aim_at_failure(topology, result, probes)) {
    result.notes.emplace_back("--zoom failure shows nothing, as no link recovered or died");
    return std::nullopt;
  }
  const Time from = *probes.zoom->from;
  if (from >= result.sim_time) {
    result.notes.push_back(fmt::format("--zoom {} shows nothing, as the job ended at {}", exact_time(from),
                                       readable_time(result.sim_time)));
    return std::nullopt;
  }
  return scenario;
}

std::optional<Scenario> zoomed_run(Scenario scenario, Result& result) {
  std::optional<Scenario> zoomed = aim_zoom(std::move(scenario), result);
  if (!zoomed) return zoomed;
  const Topology& topology = zoomed->system.topology;
  Probes& probes = zoomed->probes;
  const Time from = *probes.zoom->from;
  std::vector<std::string> names;
  names.reserve(probes.ports.size());
  for (const PortId port : probes.ports) names.push_back(topology[port].name);
  result.notes.push_back(fmt::format(
      "the zoom shows {} as {} for {} from {}; its own times include the {} of training before the job",
      names.size() > 2 ? fmt::format("{} ports", names.size()) : join(names, " and "),
      zoomed->carries_bits() ? "bits" : "packets",
      readable_time(std::min(probes.zoom->length, result.sim_time - from)), readable_instant(from),
      readable_instant(result.training_time)));
  probes.timeline_file.clear();
  zoomed->sample_interval = 0;
  return zoomed;
}

}  // namespace nvlsim
