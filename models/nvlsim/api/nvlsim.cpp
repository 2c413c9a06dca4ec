#include <nvlsim/nvlsim.h>
#include <nvlsim/platform.h>

#include <algorithm>

#include "nvlsim/core/input_error.h"
#include "nvlsim/core/number_list.h"
#include "nvlsim/core/units.h"
#include "nvlsim/fabric/simulate.h"
#include "nvlsim/flow/level_choice.h"
#include "nvlsim/trace/load.h"

namespace nvlsim {
namespace {

Scenario scenario_of(const RunSetup& setup) {
  Scenario scenario{.system = load_resolved_system(setup.system, setup.settings), .seed = setup.seed};
  if (!setup.fault_file.empty())
    scenario.faults = read_fault_file(setup.fault_file, scenario.system.topology, scenario.parameters().link);
  return scenario;
}

RunResult run_workload(const RunSetup& setup, Scenario scenario, Workload workload) {
  scenario.work = CollectiveWork{
      .workload = std::move(workload),
      .algorithm = static_cast<Algorithm>(choose("algorithm", setup.algorithm, algorithm_names()))};
  const LevelChoice level = choose_level(scenario, read_fidelity("fidelity", setup.fidelity));
  scenario.fidelity = level.fidelity;
  Result result = simulate(scenario);
  level.explain_in(result);
  return RunResult(result);
}

}  // namespace

RunResult::RunResult(const Result& result) : result_(std::make_shared<Result>(result)) {}

bool RunResult::succeeded() const { return result_->succeeded(); }
double RunResult::sim_time_us() const { return in_units(result_->sim_time, kMicrosecond); }
std::string RunResult::summary() const { return summarize(*result_); }
std::string RunResult::json() const { return to_json(*result_); }

std::vector<std::uint64_t> RunResult::counter(const std::string& port, const std::string& name) const {
  std::vector<std::string> ports(result_->ports.size());
  std::ranges::transform(result_->ports, ports.begin(), &PortRecord::id);
  std::vector<std::string> names;
  for (const CounterSpec& spec : counter_specs()) names.emplace_back(spec.name);

  CounterView view = result_->ports[choose("port", port, ports)].counters;
  const std::size_t chosen = choose("counter", name, names);
  if (!view.present[chosen]) return {};
  const std::span<Count> values = view.values_of(counter_specs()[chosen]);
  return {values.begin(), values.end()};
}

RunResult run_trace(const RunSetup& setup, const std::string& path) {
  Scenario scenario = scenario_of(setup);
  Workload workload = load_workload({.paths = {path}, .system_gpus = scenario.system.topology.gpu_count()});
  return run_workload(setup, std::move(scenario), std::move(workload));
}

RunResult run_collective(const RunSetup& setup, const std::string& collective, std::int64_t bytes) {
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
  return run_workload(setup, std::move(scenario), std::move(workload));
}

RunResult result_of(Platform& platform) { return RunResult(platform.result()); }

}  // namespace nvlsim
