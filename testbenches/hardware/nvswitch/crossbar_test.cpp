#include <gmock/gmock.h>

#include "hardware/nvswitch/switch_bench.h"

namespace nvlsim::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

TEST(Crossbar, CutsThroughAndReturnsTheCreditsWhenTheTailHasCrossed) {
  SwitchBench bench;
  bench.write(0, 1, 10);
  bench.run_until(28);
  // One flit behind its header, so that the tail leaves with the verdict.
  EXPECT_THAT(bench.grants_ns(1), ElementsAre(11));
  EXPECT_TRUE(bench.ports[0].buffers.releases.empty());
  bench.run_until(29);
  ASSERT_EQ(bench.ports[0].buffers.releases.size(), 1);
  EXPECT_EQ(bench.ports[0].buffers.releases.front().time, 28 * kNanosecond + SwitchBench::kLatency);
  EXPECT_EQ(bench.ports[0].buffers.releases.front().flits, 16);
}

TEST(Crossbar, AnOutputTakesOnePacketAtATimeAndTheLoserCountsItsWait) {
  SwitchBench bench;
  bench.write(0, 2, 10);
  bench.write(1, 2, 10);
  bench.write(3, 0, 10);
  bench.run_until(100);
  EXPECT_THAT(bench.grants_ns(2), ElementsAre(11, 28));
  EXPECT_THAT(bench.grants_ns(0), ElementsAre(11));
  PortCounts counts{};
  bench.crossbar.count_stalls(1, 100 * kNanosecond, counts);
  EXPECT_EQ(counts.arbitration_stall_ps, 17 * kNanosecond);
}

TEST(Crossbar, AFullOutputBlocksTheHeadOfAFifoButNotAVoq) {
  for (const std::string queueing : {"voq", "fifo"}) {
    SwitchBench bench({"switch.queueing=" + queueing}, kMaxPacketFlits);
    bench.write(0, 1, 10);
    bench.write(0, 1, 27);
    bench.write(0, 2, 44);
    bench.run_until(200);
    EXPECT_EQ(bench.ports[2].buffers.output(0).size(), queueing == "voq" ? 1 : 0);
    EXPECT_THAT(bench.grants_ns(1), ElementsAre(11));
    bench.run_until(300);
    EXPECT_THAT(bench.grants_ns(1), ElementsAre(200));
    EXPECT_THAT(bench.grants_ns(2), ElementsAre(queueing == "voq" ? 45 : 217));
  }
}

TEST(Crossbar, ABadPacketIsStompedAndKeepsItsCreditsOnlyIfItWillComeAgain) {
  for (const ArrivalKind verdict : {ArrivalKind::Rejected, ArrivalKind::Stomped}) {
    SwitchBench bench;
    bench.write(0, 1, 10);
    bench.ports[0].buffers.arrivals.push({27 * kNanosecond, 27 * kNanosecond, verdict, {.data_flits = 16}});
    bench.run_until(100);
    EXPECT_EQ(bench.ports[1].stomps, 1);
    EXPECT_EQ(bench.ports[0].buffers.releases.size(), verdict == ArrivalKind::Stomped ? 1 : 0);
  }
}

TEST(Crossbar, APacketForNobodyOnlyReturnsItsCredits) {
  SwitchBench bench;
  bench.write(0, 77, 10);
  bench.run_until(100);
  EXPECT_EQ(bench.ports[0].buffers.releases.size(), 1);
  for (int output = 0; output < SwitchBench::kPorts; ++output)
    EXPECT_THAT(bench.grants_ns(output), IsEmpty());
}

}  // namespace
}  // namespace nvlsim::test
