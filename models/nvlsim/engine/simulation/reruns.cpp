#include "nvlsim/engine/simulation/reruns.h"

#include <cmath>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/parallel.h"
#include "nvlsim/base/core/raw_bytes.h"
#include "nvlsim/data/trace/placement.h"
#include "nvlsim/engine/simulation/child_process.h"
#include "nvlsim/engine/simulation/level_choice.h"

namespace nvlsim {

Scenario as_it_ran(Scenario scenario, const Result& result) {
  // Both at one level, so that its error cancels.
  scenario.fidelity = read_fidelity("fidelity", result.fidelity).value_or(scenario.fidelity);
  scenario.probes = {};
  scenario.sample_interval = 0;
  if (auto* traffic = std::get_if<SyntheticTraffic>(&scenario.work)) {
    traffic->runs_until_settled = false;
    if (result.traffic.steady_state) traffic->duration = result.traffic.steady_state->duration;
  }
  return scenario;
}

double speed_of(const Scenario& scenario, const Result& result) {
  return std::holds_alternative<SyntheticTraffic>(scenario.work) ? result.traffic.accepted_load
                                                                 : in_units(kSecond, result.sim_time);
}

std::vector<std::optional<double>> speeds_of(const std::vector<Scenario>& scenarios) {
  const std::vector<std::string> packed =
      run_in_children(scenarios.size(), thread_budget(), [&](std::size_t n) {
        const Result result = simulate(scenarios[n]);
        std::string bytes;
        append_raw(bytes, result.failure ? std::nullopt : std::optional(speed_of(scenarios[n], result)));
        return bytes;
      });
  std::vector<std::optional<double>> speeds;
  for (std::string_view bytes : packed) take_raw(bytes, speeds.emplace_back());
  return speeds;
}

void add_slowdown(const Scenario& scenario, Result& result, const Audience& audience) {
  if (result.job) {
    Scenario sound{.system = scenario.system,
                   .work = scenario.work,
                   .fidelity = scenario.fidelity,
                   .seed = scenario.seed};
    if (const Result healthy = simulate(sound, audience); !healthy.failure) {
      const double ratio = healthy.job->goodput / result.job->goodput;
      result.slowdown = {std::llround(static_cast<double>(result.sim_time) / ratio), ratio};
    }
    return;
  }
  Scenario sound = as_it_ran(scenario, result);
  sound.faults.clear();
  const Result healthy = simulate(sound, audience);
  if (healthy.failure) {
    result.notes.push_back("there is no slowdown, as the run without the faults failed: " + *healthy.failure);
  } else {
    result.slowdown = {healthy.sim_time, in_units(result.sim_time, healthy.sim_time)};
  }
}

void add_times_alone(const Scenario& scenario, Result& result) {
  if (result.jobs.empty()) return;
  std::vector<Scenario> alone(result.jobs.size(), as_it_ran(scenario, result));
  for (std::size_t job = 0; job < alone.size(); ++job) {
    alone[job].faults.clear();
    keep_only_job(std::get<CollectiveWork>(alone[job].work).workload, job);
  }
  const std::vector<std::optional<double>> speeds = speeds_of(alone);
  for (std::size_t job = 0; job < alone.size(); ++job) {
    if (const std::optional<double> speed = speeds[job])
      result.jobs[job].time_alone = std::llround(kSecond / *speed);
  }
}

}  // namespace nvlsim
