#include "support/simulation.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "nvlsim/data/trace/load.h"
#include "support/files.h"

namespace nvlsim::test {

std::string fault(std::string_view kind, std::string_view target, std::string_view rest) {
  return fmt::format("[[fault]]\nkind = '{}'\ntarget = '{}'\n{}\n", kind, target, rest);
}

std::string ber_fault(std::string_view target, double ber) {
  return fault("ber", target, fmt::format("ber = {}", ber));
}

Scenario scenario_of(const Rig& rig) {
  Scenario scenario{
      .system = load_resolved_system(rig.system, rig.settings), .fidelity = rig.fidelity, .seed = rig.seed};
  if (!rig.faults.empty()) {
    scenario.faults = read_fault_file(ScratchFolder().write("faults.toml", rig.faults),
                                      scenario.system.topology, scenario.parameters());
  }
  return scenario;
}

Result run_traffic(const Rig& rig, const SyntheticTraffic& traffic) {
  Scenario scenario = scenario_of(rig);
  scenario.work = traffic;
  return simulate(scenario);
}

Result run_stream(const Rig& rig, Time duration, int payload_bytes) {
  return run_traffic(rig,
                     {.pattern = "stream", .load = 1, .payload_bytes = payload_bytes, .duration = duration});
}

Result run_collective(const Rig& rig, Collective collective, Algorithm algorithm, int gpus) {
  Scenario scenario = scenario_of(rig);
  std::vector<int> ranks(gpus > 0 ? gpus : scenario.system.topology.gpu_count());
  std::iota(ranks.begin(), ranks.end(), 0);
  Workload workload{.groups = {ranks}, .collectives = {std::move(collective)}};
  workload.ranks.assign(ranks.size(), {Step{.collective = 0}});
  scenario.work =
      CollectiveWork{.workload = std::move(workload), .algorithm = algorithm, .protocol = rig.protocol};
  return simulate(scenario);
}

Result run_trace(const Rig& rig, const std::string& path) {
  Scenario scenario = scenario_of(rig);
  scenario.work = CollectiveWork{
      .workload = load_workload({.paths = {path}, .system_gpus = scenario.system.topology.gpu_count()}),
      .algorithm = Algorithm::Ring,
      .protocol = rig.protocol};
  return simulate(scenario);
}

const PortRecord& port(const Result& result, std::string_view id) {
  return result.ports.at(std::ranges::find(result.ports, id, &PortRecord::id) - result.ports.begin());
}

const PortCounts& truth(const Result& result, std::string_view id) { return port(result, id).truth.values; }

PortCounts total(const Result& result, std::string_view prefix) {
  PortCounts sum{};
  for (const PortRecord& record : result.ports) {
    if (record.id.starts_with(prefix)) sum += record.truth.values;
  }
  return sum;
}

std::string comparable(Result result) {
  result.host = {};
  result.fidelity.clear();
  result.parameters.clear();
  for (CollectiveRecord& record : result.collectives) record.wrong_bytes.reset();
  return to_json(result);
}

}  // namespace nvlsim::test
