// Each test plants one cause, and the finding has to name it from the counts alone.
#include <gmock/gmock.h>

#include "nvlsim/tools/report/finding.h"
#include "support/simulation.h"

namespace nvlsim::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

constexpr std::array kBothLevels{Fidelity::Packet, Fidelity::Flow};

std::string finding_without_events(Result result) {
  result.events.clear();
  return report::finding_of(result);
}

/// A ring over four GPUs and a switch, large enough to fill the links.
std::string ring_finding(Fidelity level, std::vector<std::string> settings, std::string faults = "",
                         std::int64_t bytes = 8 << 20) {
  settings.emplace_back("topology.gpus=4");
  return finding_without_events(run_collective({"crossbar", std::move(settings), std::move(faults), level},
                                               {.kind = CollectiveKind::AllReduce, .bytes = bytes}));
}

std::string traffic_finding(std::vector<std::string> settings, const char* pattern = "uniform",
                            double load = 1) {
  return finding_without_events(run_traffic(
      {"crossbar", std::move(settings)}, {.pattern = pattern, .load = load, .duration = 40 * kMicrosecond}));
}

TEST(Finding, NamesANoisyLink) {
  for (const Fidelity level : kBothLevels) {
    EXPECT_THAT(ring_finding(level, {}, ber_fault("gpu2.link0.rx", 3e-6)),
                StartsWith("A noisy link limited the run. The link into gpu2.link0 is noisy"));
    EXPECT_THAT(ring_finding(level, {"link.generation=5"}, ber_fault("gpu2.link0.rx", 1e-6)),
                AllOf(StartsWith("The link into gpu2.link0 is noisy"), HasSubstr("did not hold the run up")));
  }
}

TEST(Finding, NamesANarrowedLink) {
  for (const Fidelity level : kBothLevels) {
    EXPECT_THAT(ring_finding(level, {}, fault("lane_down", "gpu1.link0.rx.lane2", "at = 'boot'")),
                AllOf(StartsWith("A narrowed link limited the run"), HasSubstr("gpu1.link0"),
                      HasSubstr("2 of 4 lanes")));
  }
}

TEST(Finding, NamesASmallReplayBuffer) {
  for (const Fidelity level : kBothLevels)
    EXPECT_THAT(ring_finding(level, {"link.replay.depth_flits=96"}),
                AllOf(HasSubstr("small replay buffer"), HasSubstr("(96)")));
  EXPECT_THAT(traffic_finding({"link.replay.depth_flits=96"}), HasSubstr("small replay buffer"));
}

TEST(Finding, NamesTooFewCredits) {
  for (const Fidelity level : kBothLevels)
    EXPECT_THAT(ring_finding(level, {"link.credits.data_flits=128"}), HasSubstr("too few credits"));
  EXPECT_THAT(traffic_finding({"link.credits.data_flits=128"}), HasSubstr("too few credits"));
  EXPECT_THAT(traffic_finding({"link.credits.data_flits=128", "switch.queueing=fifo"}),
              HasSubstr("too few credits"));
}

TEST(Finding, NamesFifoBlockingOnlyWhereItBlocks) {
  EXPECT_THAT(traffic_finding({"switch.queueing=fifo"}),
              HasSubstr("head-of-line blocking in the switch's FIFO"));
  EXPECT_THAT(traffic_finding({"switch.queueing=fifo"}, "uniform", 0.3), HasSubstr("not limited"));
  EXPECT_THAT(traffic_finding({"switch.queueing=fifo"}, "permutation"), HasSubstr("limited by the wire"));
}

TEST(Finding, NamesNoCauseWhereTheLinksAreIdle) {
  for (const Fidelity level : kBothLevels)
    EXPECT_THAT(ring_finding(level, {}, "", 4096), HasSubstr("prove no cause"));
}

TEST(Finding, BlamesAFullLinkAndNotTheStallsBehindIt) {
  EXPECT_THAT(traffic_finding({}, "incast"), HasSubstr("limited by the wire: switch0.port0"));
  for (const Fidelity level : kBothLevels)
    EXPECT_THAT(ring_finding(level, {}), StartsWith("The run was limited by the wire"));
}

TEST(Finding, OfABurnInIsItsVerdict) {
  Result result = run_traffic({"pair", {"topology.links=2"}, fault("link_down", "gpu0.link1", "at = 'boot'")},
                              {.pattern = "idle"});
  result.burn_in = {{"gpu0.link0", "gpu1.link0"}, {"gpu0.link1", "gpu1.link1", {"ended in fault"}}};
  EXPECT_EQ(finding_without_events(result),
            "1 of 2 links failed the burn-in. The link from gpu0.link1 to gpu1.link1 is down.");
}

TEST(Finding, OpensWithAFailure) {
  EXPECT_THAT(
      ring_finding(Fidelity::Packet, {}, fault("link_down", "gpu3.link0", "at = 'boot'")),
      AllOf(StartsWith("The job failed"), HasSubstr("The link from gpu3.link0 to switch0.port3 is down")));
}

}  // namespace
}  // namespace nvlsim::test
