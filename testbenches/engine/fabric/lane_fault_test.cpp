// What training and the fabric manager make of dead lanes, dead links and idleness.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "support/refusal.h"
#include "support/simulation.h"

namespace nvlsim::test {
namespace {

using testing::HasSubstr;

TEST(LaneFaults, HalfTheWidthCarriesHalfTheBandwidth) {
  for (const auto& [generation, half] : {std::pair(1, 4), {3, 2}, {4, 1}, {5, 1}}) {
    const Result result = run_stream({"pair",
                                      {fmt::format("link.generation={}", generation)},
                                      fault("lane_down", "gpu0.link0.rx.lane1", "at = 'boot'")},
                                     100 * kMicrosecond);
    EXPECT_EQ(port(result, "gpu0.link0").active_lanes, half);
    EXPECT_EQ(port(result, "gpu1.link0").active_lanes, half);
    EXPECT_NEAR(result.traffic.accepted_load, 0.5, 0.003);
    EXPECT_EQ(total(result).replayed_flits_tx, 0);
  }
}

TEST(LaneFaults, ANarrowInputNeverRunsDryInTheSwitch) {
  const std::string faults =
      fault("lane_down", "gpu0.link0.tx.lane1", "at = 'boot'") + ber_fault("gpu0.link0.tx", 2e-5);
  const Result result = run_stream({"crossbar", {}, faults, Fidelity::Bit}, 100 * kMicrosecond);
  EXPECT_TRUE(result.succeeded());
  EXPECT_GT(truth(result, "gpu1.link0").stomped_packets_rx, 0);
}

TEST(LaneFaults, ALaneThatDiesIsNoticedEvenOnAnIdleLink) {
  const std::string dies = fault("lane_down", "gpu0.link0.rx.lane0", "at = '1ms'");
  const SyntheticTraffic idle{.pattern = "idle", .duration = 2 * kMillisecond};
  const Result narrowed = run_traffic({"pair", {}, dies}, idle);
  EXPECT_EQ(port(narrowed, "gpu0.link0").active_lanes, 2);
  EXPECT_EQ(truth(narrowed, "gpu0.link0").recoveries_succeeded, 1);
  EXPECT_EQ(narrowed.events.at(1).kind, "recovery");
  EXPECT_NEAR(in_units(narrowed.events.at(1).time, kMicrosecond), 1001.05, 0.01);

  const Result down = run_traffic({"pair", {"link.on_lane_failure=link_down"}, dies}, idle);
  EXPECT_EQ(port(down, "gpu0.link0").state, "fault");
  EXPECT_EQ(truth(down, "gpu0.link0").recoveries_failed, 3);
}

TEST(LaneFaults, TrainingSettlesForTheRateAndTheLanesThatWork) {
  const Result slow =
      run_stream({"pair", {}, fault("rate_limit", "gpu0.link0.rx", "gbps = 30")}, 50 * kMicrosecond);
  EXPECT_EQ(port(slow, "gpu1.link0").lane_rate_gbps, 25);
  EXPECT_NEAR(slow.traffic.accepted_load, 0.5, 0.005);
  EXPECT_GT(slow.training_time, kSecond);

  const auto lanes_with_skew = [](int ui) {
    const Rig rig{
        "pair", {}, fault("skew", "gpu1.link0.rx.lane3", fmt::format("ui = {}", ui)), Fidelity::Bit};
    return port(run_stream(rig, kMicrosecond), "gpu1.link0").active_lanes;
  };
  EXPECT_EQ(lanes_with_skew(64), 4);
  EXPECT_EQ(lanes_with_skew(65), 2);
}

TEST(LinkFaults, ReroutingLosesNothingAndAppliesNothingTwice) {
  for (const Algorithm algorithm : {Algorithm::Ring, Algorithm::Nvls}) {
    const Result result = run_collective({"hgx-h100",
                                          {"fabric.on_link_failure=reroute"},
                                          fault("link_down", "gpu0.link3", "at = '11us'"),
                                          Fidelity::Bit},
                                         {.kind = CollectiveKind::AllReduce, .bytes = 1 << 20}, algorithm);
    EXPECT_TRUE(result.succeeded());
    EXPECT_EQ(result.collectives.at(0).wrong_bytes, 0);
    EXPECT_EQ(port(result, "gpu0.link3").state, "fault");
    EXPECT_EQ(result.events.back().kind, "reroute");
  }
}

TEST(LinkFaults, AbortFailsTheJobAndNamesTheLink) {
  const Result result = run_collective({"hgx-a100", {}, ber_fault("gpu0.link3.rx", 1e-2)},
                                       {.kind = CollectiveKind::AllReduce, .bytes = 1 << 20});
  EXPECT_THAT(result.failure.value_or(""), HasSubstr("gpu0.link3 to switch0.port25"));

  const Result at_boot = run_stream({"hgx-a100",
                                     {"fabric.on_startup_failure=abort", "link.training.retries=0"},
                                     fault("link_down", "gpu0.link3", "at = 'boot'")},
                                    kMicrosecond);
  EXPECT_EQ(at_boot.sim_time, 0);
  EXPECT_EQ(at_boot.events.at(0).time, -at_boot.training_time);
}

TEST(LinkFaults, ALinkThatNeverTrainsIsLeftOutAndACutOffGpuFailsTheJob) {
  const Collective all_reduce{.kind = CollectiveKind::AllReduce, .bytes = 1 << 16};
  const Result degraded =
      run_collective({"hgx-a100", {}, fault("link_down", "gpu0.link3", "at = 'boot'")}, all_reduce);
  EXPECT_TRUE(degraded.succeeded());
  EXPECT_EQ(total(degraded, "gpu").data_tx_bytes, 14 << 16);
  EXPECT_THAT(run_collective(
                  {"hgx-a100", {"fabric.on_link_failure=reroute"}, fault("link_down", "gpu2", "at = '9us'")},
                  all_reduce)
                  .failure.value_or(""),
              HasSubstr("cannot reach"));
}

TEST(LinkFaults, PostedWritesThatALinkTakesWithItAreReportedLost) {
  const Result result = run_stream(
      {"pair", {"topology.links=2"}, fault("link_down", "gpu0.link1", "at = '5us'")}, 400 * kMicrosecond);
  EXPECT_TRUE(result.failure.has_value());
  EXPECT_GT(result.integrity.value().lost, 0);
  EXPECT_EQ(result.integrity.value().duplicated + result.integrity.value().reordered, 0);
}

/// A broadcast on links that have been idle for a millisecond.
Result after_a_pause(const std::string& when_idle) {
  Scenario scenario = scenario_of(
      {"pair", {"link.power.when_idle=" + when_idle, "link.power.idle_threshold=500us"}, "", Fidelity::Bit});
  Workload workload{.groups = {{0, 1}},
                    .collectives = {{.kind = CollectiveKind::Broadcast, .bytes = 4 << 20}}};
  workload.ranks.assign(2, {Step{.compute_time = kMillisecond, .collective = 0}});
  scenario.work = CollectiveWork{workload};
  return simulate(scenario);
}

TEST(LowPower, WakingCostsTime) {
  const Time awake = after_a_pause("stay_active").sim_time;
  for (const auto& [policy, cost_us] : {std::pair("sleep", 100.0), {"single_lane", 75.0}}) {
    const Result result = after_a_pause(policy);
    EXPECT_TRUE(result.succeeded());
    // One lane of the four works while the others wake.
    EXPECT_NEAR(in_units(result.sim_time - awake, kMicrosecond), cost_us, 1) << policy;
    EXPECT_EQ(truth(result, "gpu0.link0").low_power_entries, 1);
    EXPECT_EQ(total(result).recoveries_succeeded + total(result).replays_tx, 0);
  }
}

TEST(FaultFile, ARefusalNamesTheLineAndTheCause) {
  const auto refused = [](const std::string& faults) {
    return refusal([&] { scenario_of({"hgx-a100", {}, faults}); });
  };
  EXPECT_THAT(refused(fault("bre", "gpu0")),
              HasSubstr("faults.toml:2: kind: unknown fault kind 'bre'; did you mean 'ber'"));
  EXPECT_THAT(refused(ber_fault("gpu0.link12", 1e-6)), HasSubstr("faults.toml:3"));
  EXPECT_THAT(refused(ber_fault("gpu0.link0.rx.lane4", 1e-6)), HasSubstr("lanes 0 to 3"));
  EXPECT_THAT(refused(ber_fault("gpu0", 2)), HasSubstr("expected 0 to 0.5"));
  EXPECT_THAT(refused(fault("ber", "gpu0", "ber = 1e-6\nduraton = '1us'")),
              HasSubstr("did you mean 'duration'"));
  EXPECT_THAT(refused(fault("ber", "gpu0", "ber = 1e-6\nat = 10")), HasSubstr("with its unit"));
  EXPECT_THAT(refused(fault("lane_down", "gpu0.link0")), HasSubstr("needs one lane"));
}

}  // namespace
}  // namespace nvlsim::test
