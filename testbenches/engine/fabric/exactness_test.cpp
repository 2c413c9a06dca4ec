// One seed gives one answer, whatever the window and the level.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cmath>

#include "support/files.h"
#include "support/simulation.h"

namespace nvlsim::test {
namespace {

const Collective kSmallAllReduce{.kind = CollectiveKind::AllReduce, .bytes = 100'000};

void expect_the_same_in_every_window(Rig rig, const std::function<Result(const Rig&)>& run) {
  const std::string whole_latency = comparable(run(rig));
  for (const char* window : {"sim.window=16667ps", "sim.window=640ps"}) {
    rig.settings.emplace_back(window);
    EXPECT_TRUE(comparable(run(rig)) == whole_latency) << window;
  }
}

TEST(Windows, DoNotChangeACollective) {
  expect_the_same_in_every_window({"hgx-a100"},
                                  [](const Rig& rig) { return run_collective(rig, kSmallAllReduce); });
}

TEST(Windows, DoNotChangeErrorsAndRecoveries) {
  expect_the_same_in_every_window({"crossbar", {}, ber_fault("gpu*.link0", 1e-4)}, [](const Rig& rig) {
    Result result = run_traffic(rig, {.load = 0.6, .duration = 100 * kMicrosecond, .read_share = 0.02});
    EXPECT_GT(total(result).recoveries_succeeded, 0);
    EXPECT_GT(total(result).stomped_packets_rx, 0);
    return result;
  });
}

TEST(Windows, DoNotChangeNarrowingReroutingOrReduction) {
  const std::string faults = fault("link_down", "gpu2.link1", "at = '9.5us'") +
                             fault("lane_down", "gpu5.link0.rx.lane0", "at = '9us'");
  expect_the_same_in_every_window(
      {"hgx-b200", {"gpu.spray=adaptive", "link.ber=1.3e-3", "fabric.on_link_failure=reroute"}, faults},
      [](const Rig& rig) {
        Result result =
            run_collective(rig, {.kind = CollectiveKind::AllReduce, .bytes = 1 << 18}, Algorithm::Nvls);
        EXPECT_TRUE(result.succeeded());
        return result;
      });
}

TEST(Windows, DoNotChangeAFailure) {
  expect_the_same_in_every_window({"crossbar", {}, ber_fault("gpu1.link0.rx", 1e-2)},
                                  [](const Rig& rig) { return run_collective(rig, kSmallAllReduce); });
}

// A watched port takes every frame in turn, where a calm one lets its receiver run ahead.
TEST(Watching, EveryPortChangesNothing) {
  const ScratchFolder folder;
  for (const char* setting :
       {"link.ber=0", "link.ber=2e-6", "link.generation=5", "link.credits.headers=16"}) {
    Scenario scenario = scenario_of({"crossbar", {"topology.gpus=3", setting}});
    scenario.work = SyntheticTraffic{.load = 0.7, .duration = 30 * kMicrosecond, .read_share = 0.3};
    const Result unwatched = simulate(scenario);
    EXPECT_GT(unwatched.traffic.packets_delivered, 1000);
    for (std::size_t port = 0; port < scenario.system.topology.ports.size(); ++port)
      scenario.probes.ports.push_back(static_cast<PortId>(port));
    scenario.probes.vcd_file = folder.path() / "all.vcd";
    EXPECT_TRUE(comparable(simulate(scenario)) == comparable(unwatched)) << setting;
  }
}

TEST(Seeds, RepeatExactlyAndAFaultOnOneLinkLeavesTheOthersErrorsAlone) {
  const auto run = [](const std::string& faults, std::uint64_t seed) {
    return run_stream({"crossbar", {}, faults, Fidelity::Packet, seed}, 200 * kMicrosecond);
  };
  const std::string noise = ber_fault("gpu0.link0.tx", 1e-5);
  EXPECT_TRUE(comparable(run(noise, 1)) == comparable(run(noise, 1)));
  EXPECT_NE(run(noise, 1).traffic.packets_delivered, run(noise, 2).traffic.packets_delivered);
  EXPECT_EQ(run(noise, 1).traffic.packets_delivered,
            run(noise + ber_fault("gpu5.link0", 1e-5), 1).traffic.packets_delivered);
}

class Generation : public testing::TestWithParam<int> {};

TEST_P(Generation, BitAndPacketLevelsAgreeExactly) {
  const double heavy_ber = std::array{6e-5, 6e-5, 6e-5, 7e-4, 1.7e-3, 1.7e-3}[GetParam() - 1];
  const std::string crossed = fault("reversal", "gpu0.link0") + fault("polarity", "gpu0.link0.rx.lane1") +
                              fault("skew", "gpu0.link0.rx.lane0", "ui = 37");
  const std::string bursts = fault("ber", "gpu*.link0", fmt::format("ber = {}\nburst = 0.75", heavy_ber));
  for (const std::string& faults : {std::string(), ber_fault("gpu*.link0", heavy_ber) + crossed,
                                    bursts + fault("lane_down", "gpu1.link0.tx.lane0", "at = '12us'")}) {
    SCOPED_TRACE(faults);
    Rig rig{"crossbar", {"topology.gpus=4", fmt::format("link.generation={}", GetParam())}, faults};
    // The lane is to die after some of the data have gone.
    if (faults.starts_with(bursts))
      rig.settings.insert(rig.settings.end(), {"nccl.kernel_limits=false", "nccl.launch_time=8us"});
    const Result packets = run_collective(rig, kSmallAllReduce);
    rig.fidelity = Fidelity::Bit;
    const Result bits = run_collective(rig, kSmallAllReduce);
    EXPECT_TRUE(bits.succeeded());
    EXPECT_EQ(bits.collectives.at(0).wrong_bytes, 0);
    EXPECT_EQ(total(bits).replayed_flits_tx > 0, !faults.empty());
    EXPECT_TRUE(comparable(bits) == comparable(packets));
  }
}

TEST_P(Generation, AStuckLaneAgreesStatistically) {
  Rig rig{"pair",
          {fmt::format("link.generation={}", GetParam())},
          fault("lane_stuck", "gpu1.link0.rx.lane1", "value = 1\nat = '2us'")};
  const Result packets = run_stream(rig, 150 * kMicrosecond);
  rig.fidelity = Fidelity::Bit;
  const Result bits = run_stream(rig, 150 * kMicrosecond);
  EXPECT_TRUE(bits.succeeded());
  const auto expected = static_cast<double>(total(packets).bit_errors);
  EXPECT_GT(expected, 5000);
  EXPECT_NEAR(total(bits).bit_errors, expected, 6 * std::sqrt(expected));
  EXPECT_EQ(port(bits, "gpu1.link0").active_lanes, port(packets, "gpu1.link0").active_lanes);
}

INSTANTIATE_TEST_SUITE_P(Each, Generation, testing::Range(1, 7));

}  // namespace
}  // namespace nvlsim::test
