#include "hardware/link/link_bench.h"

namespace nvlsim {
namespace {

ChannelFaults flipping(DirectedError error) {
  return {.periods = clean().periods, .directed = {std::move(error)}};
}

TEST(LinkEnd, OneWrongBitCostsOneCrcErrorAndOneReplay) {
  for (const auto carries : {Channel::Carries::Descriptors, Channel::Carries::Bits}) {
    // Bit 641 is in a data flit, and on the second of four lanes.
    LinkBench bench({}, {clean(), flipping({3, {641}})}, carries);
    for (int n = 0; n < 5; ++n) bench.offer(0, 0, 256);
    bench.run();
    EXPECT_TRUE(bench.delivered_everything());
    EXPECT_EQ(bench.counts(1).crc_flit_errors, 1);
    EXPECT_EQ(bench.counts(1).lane_crc_errors, (LaneCounts{0, 1}));
    EXPECT_EQ(bench.counts(1).replays_rx, 1);
    EXPECT_EQ(bench.counts(0).replays_tx, 1);
    EXPECT_EQ(bench.counts(0).replayed_flits_tx, 3 * 17);
    EXPECT_EQ(bench.counts(0).raw_tx_bytes, 5 * 17 * kFlitBytes);
    EXPECT_EQ(bench.counts(0).crc_flit_errors + bench.counts(1).replays_tx, 0);
  }
}

TEST(LinkEnd, ADamagedHeaderTakesThePacketBeforeWithIt) {
  LinkBench bench({}, {clean(), flipping({3, {40}})});
  for (int n = 0; n < 5; ++n) bench.offer(0, 0, 256);
  bench.run();
  EXPECT_EQ(bench.counts(0).replayed_flits_tx, 4 * 17);
}

TEST(LinkEnd, SixteenWrongSymbolsCostOneCodewordRetry) {
  for (const int symbols : {15, 16}) {
    DirectedError error{.packet = 1};
    for (int symbol = 0; symbol < symbols; ++symbol) error.bits.push_back(kFlitBits + symbol * kRsSymbolBits);
    LinkBench bench({"link.generation=5"}, {clean(), flipping(error)}, Channel::Carries::Bits);
    bench.offer(0, 0, 256);
    bench.run();
    EXPECT_TRUE(bench.delivered_everything());
    EXPECT_EQ(bench.counts(1).fec_histogram[15], symbols == 15 ? 1 : 0);
    EXPECT_EQ(bench.counts(1).fec_uncorrectable, symbols - 15);
    EXPECT_EQ(bench.counts(0).plr_retries, symbols - 15);
    EXPECT_EQ(bench.counts(1).symbol_errors, 0);
  }
}

TEST(LinkEnd, SurvivesLostAcksAndCreditReturns) {
  // With credits for one packet, any return that is lost for good would stop the link.
  LinkBench bench({"link.credits.data_flits=16"}, {noisy(1e-3), clean()});
  for (int n = 0; n < 500; ++n) bench.offer(0, 0, 256);
  bench.run();
  EXPECT_TRUE(bench.delivered_everything());
  EXPECT_GT(bench.counts(0).replays_tx, 5);
  EXPECT_EQ(bench.counts(1).packets_rx, 500);
}

TEST(LinkEnd, GivesUpAfterThreeRecoveriesWithoutProgress) {
  LinkBench bench({}, {clean(), noisy(1e-2)});
  bench.offer(0, 0, 256);
  bench.run();
  EXPECT_EQ(bench.end(0).state(), LinkState::Fault);
  EXPECT_EQ(bench.end(1).state(), LinkState::Fault);
  EXPECT_EQ(bench.counts(0).recoveries_succeeded, 3);
  EXPECT_EQ(bench.counts(0).recoveries_failed, 1);
  EXPECT_EQ(bench.counts(0).replays_tx, 4 * 5);
}

/// Noise throughout, and a lane that dies for a while, which forces a retrain in the middle of the traffic.
ChannelFaults rough_patch(Random& random, double ber, Time until) {
  LanePeriod outage = lanes_from(random.below(5 * kMicrosecond) + 1, ber);
  outage.lanes[0].signal = random.chance(0.5) ? LaneSignal::Dead : LaneSignal::StuckAt1;
  const Time repaired = outage.from + (random.chance(0.5) ? 2 : 150) * kMicrosecond;
  return {.periods = {lanes_from(kBoot, 0), lanes_from(0, ber), outage, lanes_from(repaired, ber),
                      lanes_from(until, 0)}};
}

TEST(LinkEnd, DeliversExactlyOnceInOrderAndConservesCredits) {
  constexpr Time kRoughTime = 100 * kMillisecond;
  Count recoveries = 0;
  for (std::uint64_t seed = 1; seed <= 60; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed, "case");
    const int generation = 1 + static_cast<int>(seed % 5);
    const double ber = std::array{4e-5, 4e-5, 4e-5, 7e-4, 1.6e-3}[generation - 1] * random.uniform();
    LinkBench bench({fmt::format("link.generation={}", generation),
                     fmt::format("link.replay.depth_flits={}", 19 + random.below(600)),
                     fmt::format("link.credits.data_flits={}", 16 + random.below(300)),
                     fmt::format("link.credits.headers={}", 1 + random.below(60)),
                     fmt::format("link.credits.sharing={}", random.chance(0.5) ? "shared" : "per_vc")},
                    {rough_patch(random, ber, kRoughTime), rough_patch(random, ber, kRoughTime)},
                    seed % 3 == 0 ? Channel::Carries::Bits : Channel::Carries::Descriptors, seed);
    for (int n = 0; n < 600; ++n) {
      const int bytes =
          static_cast<int>(random.chance(0.3) ? 1 + random.below(128) : kSectorBytes * random.below(9));
      bench.offer(n % 2, static_cast<Vc>(random.below(kVcs)), bytes, n * 10 * kNanosecond);
    }
    // A few clean headers at the end repeat any credit total that was lost last.
    for (int n = 0; n < 32; ++n) bench.offer(n % 2, 0, 16, kRoughTime + (n + 1) * kMicrosecond);
    bench.run();
    ASSERT_TRUE(bench.delivered_everything());
    ASSERT_EQ(bench.credits_out(), 0);
    recoveries += bench.counts(0).recoveries_succeeded;
  }
  EXPECT_GE(recoveries, 60);
}

}  // namespace
}  // namespace nvlsim
