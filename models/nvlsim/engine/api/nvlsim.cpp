#include <nvlsim/nvlsim.h>
#include <nvlsim/platform.h>

#include <algorithm>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/parallel.h"
#include "nvlsim/base/core/units.h"
#include "nvlsim/engine/api/setup.h"
#include "nvlsim/engine/simulation/level_choice.h"
#include "nvlsim/engine/simulation/simulate.h"

namespace nvlsim {
namespace {

RunResult run_scenario(const RunSetup& setup, Scenario scenario) {
  thread_budget() =
      setup.threads == 0 ? usable_cores() : require_in_range(setup.threads, 1, kMostThreads, "threads");
  const LevelChoice level = choose_level(scenario, read_fidelity("fidelity", setup.fidelity));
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
  return run_scenario(setup, trace_scenario(setup, path));
}

RunResult run_collective(const RunSetup& setup, const std::string& collective, std::int64_t bytes) {
  return run_scenario(setup, collective_scenario(setup, collective, bytes));
}

RunResult result_of(Platform& platform) { return RunResult(platform.result()); }

}  // namespace nvlsim
