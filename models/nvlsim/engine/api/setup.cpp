#include "nvlsim/engine/api/setup.h"

#include <systemc>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/number_list.h"
#include "nvlsim/base/core/units.h"
#include "nvlsim/engine/flow/size_inference.h"
#include "nvlsim/engine/simulation/policies.h"

namespace nvlsim {
namespace {

Scenario with_workload(Scenario scenario, const RunSetup& setup, Workload workload) {
  scenario.work = CollectiveWork{
      .workload = std::move(workload),
      .algorithm = static_cast<Algorithm>(choose("algorithm", setup.algorithm, algorithm_names()))};
  return scenario;
}

}  // namespace

Scenario scenario_of(const RunSetup& setup) {
  Scenario scenario{.system = load_resolved_system(setup.system, setup.settings), .seed = setup.seed};
  check_policy_names(scenario.parameters());
  if (!setup.fault_file.empty())
    scenario.faults = read_fault_file(setup.fault_file, scenario.system.topology, scenario.parameters());
  return scenario;
}

Scenario trace_scenario(const RunSetup& setup, const std::string& path) {
  Scenario scenario = scenario_of(setup);
  Workload workload =
      load_sized_workload({.paths = {path}, .system_gpus = scenario.system.topology.gpu_count()});
  return with_workload(std::move(scenario), setup, std::move(workload));
}

Scenario collective_scenario(const RunSetup& setup, const std::string& collective, std::int64_t bytes) {
  constexpr std::int64_t kLargestBytes = std::int64_t{1} << 40;
  if (bytes < 1 || bytes > kLargestBytes)
    throw InputError("bytes is {}; expected 1 to {}", bytes, exact_size(kLargestBytes));
  std::vector<std::string> kinds = collective_names();
  kinds.resize(index(CollectiveKind::Send));
  const auto kind = static_cast<CollectiveKind>(choose("collective", collective, kinds));

  Scenario scenario = scenario_of(setup);
  const std::vector<int> ranks = first_numbers(scenario.system.topology.gpu_count());
  Workload workload{.groups = {ranks}, .collectives = {{.kind = kind, .bytes = bytes}}};
  workload.ranks.assign(ranks.size(), {Step{.collective = 0}});
  return with_workload(std::move(scenario), setup, std::move(workload));
}

void require_picoseconds() {
  const sc_core::sc_time resolution = sc_core::sc_get_time_resolution();
  if (resolution != sc_core::sc_time(1, sc_core::SC_PS))
    throw InputError("the time resolution is {}; expected 1 ps", resolution.to_string());
}

}  // namespace nvlsim
