// What the tests of faults share.
#pragma once

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <numeric>

#include "nvlsim/base/core/files.h"
#include "nvlsim/data/result/burn_in.h"
#include "support/files.h"
#include "support/simulation.h"

namespace nvlsim::test {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

inline std::string example(const std::string& name) {
  return read_file(project_path("traces/" + name + ".toml"));
}

inline Rig with(Rig rig, const std::vector<std::string>& settings) {
  rig.settings.insert(rig.settings.end(), settings.begin(), settings.end());
  return rig;
}

inline Rig rerouting(const Rig& rig) { return with(rig, {"fabric.on_link_failure=reroute"}); }

inline Rig healthy(Rig rig) {
  rig.faults.clear();
  return rig;
}

/// So that the links alone set the pace.
inline Rig unfettered(const Rig& rig) {
  return with(rig, {"nccl.kernel_limits=false", "nccl.launch_time=1us"});
}

/// So that a link can die and return within a short run.
inline Rig quick_to_train(const Rig& rig) {
  return with(rig, {"link.training.detect_time=2us", "link.training.detect_timeout=20us",
                    "link.training.lock_time=3us", "link.training.lock_timeout=40us",
                    "link.training.recovery_time=2us", "link.power.wake_time=2us"});
}

inline Collective all_reduce(std::int64_t bytes) {
  return {.kind = CollectiveKind::AllReduce, .bytes = bytes};
}

/// One after the other among all the GPUs, each after `pause`.
inline CollectiveWork series_of(const std::vector<Collective>& collectives, int gpus, Time pause,
                                Algorithm algorithm) {
  std::vector<int> ranks(gpus);
  std::iota(ranks.begin(), ranks.end(), 0);
  std::vector<Step> steps;
  for (std::uint32_t n = 0; n < collectives.size(); ++n)
    steps.push_back({pause, n, n == 0 ? std::vector<std::uint32_t>() : std::vector{n - 1}});
  return {.workload = {.groups = {ranks}, .collectives = collectives, .ranks = {ranks.size(), steps}},
          .algorithm = algorithm,
          .protocol = Protocol::Simple};
}

inline Result run_series(const Rig& rig, const std::vector<Collective>& collectives, Time pause = 0,
                         Algorithm algorithm = Algorithm::Ring) {
  Scenario scenario = scenario_of(rig);
  scenario.work = series_of(collectives, scenario.system.topology.gpu_count(), pause, algorithm);
  return simulate(scenario);
}

inline Result run_idle(const Rig& rig, Time duration) {
  Scenario scenario = scenario_of(rig);
  scenario.work = SyntheticTraffic{.pattern = "idle", .duration = duration};
  outlast_dead_links(scenario.system);
  return simulate(scenario);
}

inline Result run_burn_in(const Rig& rig, Time duration, Time sample_interval = 0) {
  Scenario scenario = scenario_of(rig);
  scenario.fidelity = Fidelity::Flow;
  scenario.work = Soak{duration};
  outlast_dead_links(scenario.system);
  scenario.sample_interval = sample_interval;
  Result result = simulate(scenario);
  result.burn_in = judge_links(
      result, [&](int wire) { return link_as_set(scenario.system, wire); }, 1e-7);
  return result;
}

inline std::vector<std::string> failed_links(const Result& result) {
  std::vector<std::string> ids;
  for (const LinkVerdict& link : result.burn_in) {
    if (!link.failings.empty()) ids.push_back(link.id);
  }
  return ids;
}

inline std::vector<Event> events_of(const Result& result, std::string_view kind,
                                    std::string_view place = "") {
  std::vector<Event> events = result.events;
  std::erase_if(events,
                [&](const Event& event) { return event.kind != kind || !event.place.starts_with(place); });
  return events;
}

inline std::string reason_of(const Result& result) { return result.failure.value_or("completed"); }

class AtEveryLevel : public testing::TestWithParam<Fidelity> {};
INSTANTIATE_TEST_SUITE_P(Faults, AtEveryLevel,
                         testing::Values(Fidelity::Bit, Fidelity::Packet, Fidelity::Flow),
                         [](const auto& level) { return fidelity_names()[index(level.param)]; });

}  // namespace nvlsim::test
