#include "nvlsim/engine/simulation/zoom.h"

#include <fmt/core.h>

#include <algorithm>

#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"

namespace nvlsim {
namespace {

/// Aims at the run-up to the failure, and a little of what follows. False if there is none.
bool aim_at_failure(const Topology& topology, const Result& result, Probes& probes) {
  const auto failure = std::ranges::find_if(result.events, [](const Event& event) {
    return event.time >= 0 && (event.kind == "recovery" || event.kind == "fault");
  });
  if (failure == result.events.end()) return false;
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

std::optional<Scenario> zoomed_run(Scenario scenario, Result& result) {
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
  std::vector<std::string> names;
  names.reserve(probes.ports.size());
  for (const PortId port : probes.ports) names.push_back(topology[port].name);
  result.notes.push_back(fmt::format(
      "the zoom shows {} as {} for {} from {}; its own times include the {} of training before the job",
      names.size() > 2 ? fmt::format("{} ports", names.size()) : join(names, " and "),
      scenario.carries_bits() ? "bits" : "packets",
      readable_time(std::min(probes.zoom->length, result.sim_time - from)), readable_instant(from),
      readable_instant(result.training_time)));
  probes.timeline_file.clear();
  scenario.sample_interval = 0;
  return scenario;
}

}  // namespace nvlsim
