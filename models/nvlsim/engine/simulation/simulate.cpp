#include "nvlsim/engine/simulation/simulate.h"

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/parallel.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/data/result/packed.h"
#include "nvlsim/data/scenario/unread_settings.h"
#include "nvlsim/engine/flow/limits.h"
#include "nvlsim/engine/simulation/child_process.h"
#include "nvlsim/engine/simulation/long_job.h"
#include "nvlsim/engine/simulation/policies.h"
#include "nvlsim/engine/simulation/run_cost.h"
#include "nvlsim/engine/simulation/run_features.h"
#include "nvlsim/engine/simulation/simulation.h"
#include "nvlsim/engine/simulation/zoom.h"
#include "nvlsim/hardware/rtl/rtl_limits.h"
#include "nvlsim/hardware/traffic/load.h"

namespace nvlsim {
namespace {

/// A sound fabric fails only for a timer that is shorter than what it waits for.
void refuse_if_doomed(const Scenario& scenario, const FabricManager& manager) {
  if (!scenario.faults.empty() || scenario.has_noisy_links() || std::holds_alternative<Soak>(scenario.work))
    return;
  const std::optional<FabricManager::Expiry> expiry = manager.fatal_expiry();
  if (!expiry) return;
  std::vector<std::string> settings;
  for (const std::string_view key : expiry->keys)
    settings.push_back(fmt::format("{} is {}", key, to_text(scenario.system.parameters.record(key).value)));
  throw InputError("{}; expected more, as {} although nothing is faulty", join(settings, " and "),
                   expiry->consequence);
}

/// `work` gets the simulation before it has started, and returns text for this process.
template <class Work>
std::string in_own_process(const Scenario& scenario, const Audience& audience, Work work) {
  ProbeFiles files(scenario.probes);
  // Taking a large fabric's modules apart takes the kernel longer than simulating them, so the child never
  // does.
  std::optional<Simulation> simulation;
  std::string text = run_in_child([&] {
    simulation.emplace(scenario, files);
    simulation->use_threads(thread_budget());
    simulation->tell_progress(audience.on_progress);
    return work(*simulation);
  });
  files.commit();
  return text;
}

Result run_once(const Scenario& scenario, const Audience& audience, std::string* journal = nullptr) {
  if (const std::string warning = warning_of_long_run(scenario); !warning.empty() && audience.on_long_run)
    audience.on_long_run(warning);
  const std::string text = in_own_process(scenario, audience, [&](Simulation& simulation) {
    simulation.run();
    const Result result = simulation.finish();
    refuse_if_doomed(scenario, simulation.fabric().manager());
    return pack(result) +
           (journal != nullptr && simulation.lab() != nullptr ? simulation.lab()->journal() : "");
  });
  std::string_view packed = text;
  Result result = unpack(packed);
  if (journal != nullptr) *journal = packed;
  return result;
}

Result run_with_zoom(const Scenario& scenario, const Audience& audience) {
  std::string journal;
  Result result = run_once(without_zoom(scenario), audience, &journal);
  const std::optional<Scenario> zoomed = zoomed_run(scenario, result);
  if (!zoomed) return result;
  in_own_process(*zoomed, audience, [&](Simulation& simulation) {
    if (simulation.lab() != nullptr) simulation.lab()->replay(journal);
    simulation.run();
    simulation.close_probes();
    return std::string();
  });
  return result;
}

/// Each try is four times as long as the last. They run as bare packets, which give the same figures as bits.
Result run_until_settled(Scenario scenario, const Audience& audience) {
  constexpr double kFirstPackets = 5e5;
  constexpr double kMostPackets = 2e7;
  constexpr Time kShortest = 10 * kMicrosecond;
  auto& traffic = std::get<SyntheticTraffic>(scenario.work);
  traffic.runs_until_settled = false;
  const auto time_for = [rate = packets_per_ps(scenario)](double packets) {
    return static_cast<Time>(std::min(packets / rate, double{kSecond})) / kMicrosecond * kMicrosecond;
  };
  traffic.duration = std::clamp(time_for(kFirstPackets), kShortest, traffic.duration);
  Scenario trial{
      .system = scenario.system, .work = traffic, .faults = scenario.faults, .seed = scenario.seed};
  Result result = run_once(trial, audience);
  while (result.traffic.steady_state && !result.traffic.steady_state->is_settled &&
         4 * traffic.duration <= time_for(kMostPackets)) {
    std::get<SyntheticTraffic>(trial.work).duration = traffic.duration *= 4;
    result = run_once(trial, audience);
  }
  const bool is_bare = scenario.fidelity == Fidelity::Packet && scenario.probes.ports.empty() &&
                       scenario.probes.timeline_file.empty() && scenario.sample_interval == 0;
  return is_bare ? result : simulate(scenario, audience);
}

}  // namespace

void check_runnable(const Scenario& scenario) {
  check_policy_names(scenario.parameters());
  reads_only_changes(scenario);
  if (std::holds_alternative<LongJob>(scenario.work)) return check_long_job(scenario);
  check_rtl(scenario);
  check(scenario);
  if (has_frames(scenario.fidelity)) return;
  const bool is_flow = scenario.fidelity == Fidelity::Flow;
  if (const std::string obstacle = is_flow ? flow_obstacle(scenario) : sampling_obstacle(scenario);
      !obstacle.empty()) {
    throw InputError("the {} level cannot run this: {}; use --fidelity {}",
                     fidelity_names()[index(scenario.fidelity)], obstacle,
                     sampling_obstacle(scenario).empty() ? "sampled or --fidelity packet" : "packet");
  }
}

std::vector<std::string> notes_before_running(const Scenario& scenario) {
  return notes_on_unread_settings(scenario.system, features_of_run(scenario, nullptr));
}

Result simulate(const Scenario& scenario, const Audience& audience) {
  check_runnable(scenario);
  if (std::holds_alternative<LongJob>(scenario.work)) return run_long_job(scenario, audience);
  if (const auto* traffic = std::get_if<SyntheticTraffic>(&scenario.work);
      traffic != nullptr && traffic->runs_until_settled)
    return run_until_settled(scenario, audience);
  if (scenario.probes.zoom) return run_with_zoom(scenario, audience);
  Result result = run_once(scenario, audience);
  if (!scenario.samples_outside_flow_range || result.outside_flow_range.empty()) return result;
  Scenario sampled = scenario;
  sampled.fidelity = Fidelity::Sampled;
  return run_once(sampled, audience);
}

}  // namespace nvlsim
