#include "nvlsim/engine/simulation/step_lab.h"

#include <cmath>
#include <deque>

#include "nvlsim/base/core/raw_bytes.h"
#include "nvlsim/engine/flow/flawless_fabric.h"
#include "nvlsim/engine/flow/limits.h"
#include "nvlsim/engine/simulation/level_choice.h"
#include "nvlsim/hardware/traffic/planner.h"

namespace nvlsim {
namespace {

template <class Profile, class Visit>
void for_each_member(Profile& profile, Visit visit) {
  visit(profile.time);
  visit(profile.level);
  visit(profile.packets);
  visit(profile.accepted_load);
  visit(profile.failure);
  visit(profile.ports);
}

PortTraffic traffic_of(const PortCounts& counts) {
  return {counts.packets_tx,       counts.data_tx_bytes,   counts.raw_tx_bytes,   counts.dataless_tx_bytes,
          counts.framing_tx_bytes, counts.credit_stall_ps, counts.replay_stall_ps};
}

/// The long run brings the recoveries and the alarms, so the step must not have them too.
Scenario without_recoveries(Scenario step) {
  constexpr int kEndlessReplays = 1000;
  if (step.faults.empty() && !step.has_noisy_links()) return step;
  for (LinkParameters& link : step.system.parameters.values().links) {
    link.replay.limit = kEndlessReplays;
    link.monitor.errors = 0;
  }
  return step;
}

}  // namespace

Scenario step_scenario(const Scenario& job, const FabricState& state) {
  Scenario step{.system = job.system,
                .work = std::get<LongJob>(job.work).step,
                .faults = state.as_faults(job.system),
                .seed = job.seed};
  if (state.planned_without != state.dead_links)
    std::get<CollectiveWork>(step.work).planned_without = state.planned_without;
  step.system.parameters.values().fabric.on_startup_failure = StartupPolicy::DropLink;
  return step;
}

StepLab::StepLab(const Scenario& job, const Audience& audience)
    : job_(job), audience_(audience), healthy_(run_step({}, std::get<LongJob>(job.work).step_level)) {}

Result StepLab::run_step(const FabricState& state, std::optional<Fidelity> wanted) const {
  Scenario step = without_recoveries(step_scenario(job_, state));
  const bool crawls =
      std::ranges::any_of(state.impaired, &FabricState::Direction::crawls) && flow_obstacle(step).empty();
  const LevelChoice level = choose_level(step, crawls ? Fidelity::Flow : wanted);
  Result result = simulate(step, {.on_long_run = audience_.on_long_run});
  level.explain_in(result);
  return result;
}

StepProfile StepLab::measure(const FabricState& state) {
  if (state == FabricState{}) return profile_of(healthy_);
  // Links that are either sound or gone need no ports, which halves the cost.
  if (state.impaired.empty() && healthy_.fidelity == "flow" && !job_.has_noisy_links()) {
    Scenario step = step_scenario(job_, {});
    choose_level(step, std::get<LongJob>(job_.work).step_level);
    const Topology& topology = job_.system.topology;
    const FlawlessRun run = count_flawless(step, Routes(topology, state.dead_links, state.planned_without),
                                           Routes(topology, state.planned_without, state.planned_without));
    if (!run.result.failure && (run.result.outside_flow_range.empty() || !step.samples_outside_flow_range)) {
      StepProfile profile{.time = run.result.sim_time};
      std::ranges::transform(run.totals.ports, std::back_inserter(profile.ports), traffic_of);
      return profile;
    }
  }
  const std::optional<Fidelity> level = std::get<LongJob>(job_.work).step_level;
  return !level && healthy_.fidelity == "flow" ? measure_by_precedent(state)
                                               : profile_of(run_step(state, level));
}

/// Does what `auto` does, but samples only once for states that differ in nothing but which links are hit and
/// that take the same time at the flow level.
StepProfile StepLab::measure_by_precedent(const FabricState& state) {
  constexpr double kAlike = 1e-3;
  FabricState placeless = state;
  std::ranges::fill(placeless.dead_links, PortId{});
  std::ranges::fill(placeless.planned_without, PortId{});
  for (FabricState::Direction& direction : placeless.impaired) direction.sender = {};
  std::ranges::sort(placeless.impaired);
  std::vector<Precedent>& precedents = precedents_[placeless];

  const Result flows = run_step(state, Fidelity::Flow);
  StepProfile profile = profile_of(flows);
  if (flows.failure || flows.outside_flow_range.empty()) return profile;
  const auto alike = std::ranges::find_if(precedents, [&](const Precedent& each) {
    return std::abs(in_units(each.flow_time, flows.sim_time) - 1) < kAlike;
  });
  if (alike != precedents.end()) {
    profile.time = alike->time;
    profile.level = alike->level;
    return profile;
  }
  profile = profile_of(run_step(state, Fidelity::Sampled));
  if (profile.failure.empty()) precedents.push_back({flows.sim_time, profile.time, profile.level});
  return profile;
}

StepProfile StepLab::profile_of(const Result& result) const {
  const std::string failure = result.failure.value_or("");
  StepProfile profile{result.sim_time, *read_fidelity("fidelity", result.fidelity),
                      result.traffic.packets_delivered, result.traffic.accepted_load,
                      failure.substr(0, failure.find(';'))};
  const std::vector<Port>& ports = job_.system.topology.ports;
  std::vector<const PortCounts*> counts;
  auto nvlink = result.ports.begin();
  auto host_link = result.host_ports.begin();
  counts.reserve(ports.size());
  for (const Port& port : ports)
    counts.push_back(&(is_nvlink(port.kind) ? nvlink++ : host_link++)->truth.values);
  for (std::size_t id = 0; id < ports.size(); ++id) {
    PortTraffic& traffic = profile.ports.emplace_back(traffic_of(*counts[id]));
    if (profile.level == Fidelity::Flow) continue;
    traffic.rewinds = counts[id]->replays_tx + counts[id]->plr_retries;
    traffic.intact_markers = counts[index(ports[id].peer)]->replays_rx;
    traffic.resent_flits = counts[id]->replayed_flits_tx;
  }
  return profile;
}

bool StepLab::is_planned_as_now(const FabricState& state) const {
  const auto planner_without = [&](const std::vector<PortId>& links) {
    return Planner(job_.system, *job_.collectives(), Routes(job_.system.topology, links, links));
  };
  Planner as_now = planner_without(state.dead_links);
  return planner_without(state.planned_without).plans_like(as_now);
}

std::string StepLab::answer(std::string_view question) {
  FabricState state = unpack_state(question);
  if (state.planned_without != state.dead_links && is_planned_as_now(state))
    state.planned_without = state.dead_links;
  const auto [known, is_new] = numbers_.try_emplace(state, numbers_.size());
  std::string bytes;
  append_raw(bytes, known->second);
  if (!is_new) return bytes;
  const StepProfile profile = measure(state);
  for_each_member(profile, [&](const auto& member) { append_raw(bytes, member); });
  return bytes;
}

StepSource StepLab::source_behind(const Ask& ask) {
  return [&ask, profiles = std::deque<StepProfile>(), numbers = std::map<FabricState, std::size_t>()](
             const FabricState& state) mutable -> const StepProfile& {
    const auto [known, is_new] = numbers.try_emplace(state);
    if (!is_new) return profiles[known->second];
    const std::string answer = ask(pack(state));
    std::string_view bytes = answer;
    take_raw(bytes, known->second);
    if (!bytes.empty())
      for_each_member(profiles.emplace_back(), [&](auto& member) { take_raw(bytes, member); });
    return profiles[known->second];
  };
}

}  // namespace nvlsim
