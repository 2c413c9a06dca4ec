#include <gmock/gmock.h>

#include <map>
#include <nlohmann/json.hpp>

#include "nvlsim/base/core/files.h"
#include "nvlsim/data/trace/load.h"
#include "support/files.h"
#include "support/simulation.h"

namespace nvlsim::test {
namespace {

/// The slices of a timeline by the names of their processes. Fails the test if two of one thread overlap.
std::map<std::string, std::vector<nlohmann::json>> slices_of(const std::string& path) {
  std::map<int, std::string> processes;
  std::map<std::pair<int, int>, double> busy_until;
  std::map<std::string, std::vector<nlohmann::json>> slices;
  const nlohmann::json timeline = nlohmann::json::parse(read_file(path));
  for (const nlohmann::json& event : timeline.at("traceEvents")) {
    if (event.at("name") == "process_name") processes[event.at("pid")] = event.at("args").at("name");
    if (event.at("ph") != "X") continue;
    double& until = busy_until[{event.at("pid"), event.at("tid")}];
    EXPECT_GE(event.at("ts").get<double>(), until - 1e-6) << event;
    until = event.at("ts").get<double>() + event.at("dur").get<double>();
    slices[processes.at(event.at("pid"))].push_back(event);
  }
  return slices;
}

TEST(Timeline, HoldsCollectivesTransfersAndRetrainingAtBothLevels) {
  const ScratchFolder folder;
  const std::string trace =
      folder.write("trace.csv", "op,size,ranks\nall_gather,1M,0-3\nall_gather,1M,4-7\n");
  for (const Fidelity level : {Fidelity::Packet, Fidelity::Flow}) {
    Scenario scenario =
        scenario_of({"crossbar", {}, fault("lane_down", "gpu5.link0.rx.lane1", "at = '20us'"), level});
    scenario.work = CollectiveWork{load_workload({.paths = {trace}, .system_gpus = 8}), Algorithm::Ring};
    scenario.probes.timeline_file = folder.path() / "timeline.json";
    const Result result = simulate(scenario);
    auto slices = slices_of(scenario.probes.timeline_file);

    ASSERT_EQ(slices["collectives"].size(), 2);
    const double first_end_us = slices["collectives"][0].at("dur");
    EXPECT_NEAR(first_end_us, in_units(result.collectives[0].duration, kMicrosecond), 0.001);
    // A member of a ring passes on all shares but its successor's.
    std::int64_t bytes = 0;
    for (const nlohmann::json& transfer : slices["gpu2"]) {
      bytes += transfer.at("args").at("bytes").get<std::int64_t>();
      EXPECT_THAT(transfer.at("name").get<std::string>(), testing::MatchesRegex("write to gpu[013]"));
      EXPECT_GT(transfer.at("dur"), first_end_us / 4);
      EXPECT_LE(transfer.at("ts").get<double>() + transfer.at("dur").get<double>(), first_end_us + 0.001);
    }
    EXPECT_NEAR(bytes, 3 << 18, 1024);
    ASSERT_EQ(slices["link events"].size(), 2);
    EXPECT_EQ(slices["link events"][0].at("name"), "recovery");
    EXPECT_GE(slices["link events"][0].at("dur"),
              in_units(scenario.parameters().link.training.recovery_time, kMicrosecond));
  }
}

}  // namespace
}  // namespace nvlsim::test
