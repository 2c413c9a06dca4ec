// Bit errors, from the lane to the counters, against probability theory.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <cmath>
#include <numeric>

#include "support/simulation.h"

namespace nvlsim::test {
namespace {

/// Within four standard deviations of a Poisson count.
void expect_about(Count count, double expected) { EXPECT_NEAR(count, expected, 4 * std::sqrt(expected) + 1); }

double chance_of_any(double ber, int bits) { return 1 - std::pow(1 - ber, bits); }

TEST(Errors, EveryByteArrivesAtAnyRateInEitherDirection) {
  for (const double ber : {1e-9, 1e-8, 1e-7, 1e-6, 1e-5, 1e-4}) {
    for (const char* target : {"gpu0.link0.tx", "gpu0.link0.rx", "gpu0.link0"}) {
      SCOPED_TRACE(fmt::format("{} on {}", ber, target));
      const Result result = run_collective({"crossbar", {"topology.gpus=4"}, ber_fault(target, ber)},
                                           {.kind = CollectiveKind::AllReduce, .bytes = 1 << 20});
      EXPECT_TRUE(result.succeeded());
      EXPECT_EQ(total(result, "gpu").data_tx_bytes, 6 << 20);
      EXPECT_EQ(total(result, "gpu").data_rx_bytes, 6 << 20);
    }
  }
}

TEST(Errors, CrcErrorsShowAtTheReceiverAndReplaysAtTheSender) {
  const Result result =
      run_traffic({"pair", {}, ber_fault("gpu1.link0.rx", 1e-6)}, {.load = 1, .duration = kMillisecond});
  const PortCounts& sender = truth(result, "gpu0.link0");
  const PortCounts& receiver = truth(result, "gpu1.link0");
  expect_about(receiver.crc_flit_errors, 1e-6 * 200e9 * 1e-3);
  EXPECT_GT(sender.replays_tx, receiver.crc_flit_errors * 0.8);
  EXPECT_EQ(sender.crc_flit_errors, 0);
  EXPECT_EQ(receiver.replays_tx, 0);
}

TEST(Errors, GoodputFollowsGoBackN) {
  const Result result =
      run_stream({"pair", {"link.replay.timeout=300ns"}, ber_fault("gpu1.link0.rx", 1e-5)}, 5 * kMillisecond);
  // Each failure wastes the packet, the timeout after it and the marker.
  const double failure = chance_of_any(1e-5, 17 * 128);
  const double wasted_packets = 1 + (300 + 0.64) / 10.88;
  const double expected = (1 - failure) / (1 - failure + failure * wasted_packets);
  EXPECT_NEAR(result.traffic.accepted_load, expected, 0.03 * expected);
}

TEST(Errors, HeavyNoiseBringsRecoveriesAndWorseNoiseEndsTheJob) {
  const Result recovering = run_stream({"pair", {}, ber_fault("gpu1.link0.rx", 1e-4)}, 2 * kMillisecond);
  EXPECT_TRUE(recovering.succeeded());
  EXPECT_GT(truth(recovering, "gpu0.link0").recoveries_succeeded, 3);

  const Result dead = run_stream({"pair", {}, ber_fault("gpu1.link0.rx", 1e-2)}, 2 * kMillisecond);
  EXPECT_THAT(dead.failure.value_or(""), testing::HasSubstr("gpu0.link0 to gpu1.link0"));
  EXPECT_EQ(port(dead, "gpu0.link0").state, "fault");
  EXPECT_EQ(port(dead, "gpu1.link0").state, "fault");
}

TEST(Errors, AnIdleLinkCountsCrcErrorsUntilTheCounterSticksAndNeverReplays) {
  const Result result = run_traffic({"pair", {}, ber_fault("gpu1.link0.rx.lane2", 1e-9)},
                                    {.pattern = "idle", .duration = kHour});
  const PortRecord& receiver = port(result, "gpu1.link0");
  expect_about(receiver.truth.values.crc_flit_errors, 1e-9 * 50e9 * 3600);
  EXPECT_EQ(receiver.truth.values.lane_crc_errors[2], receiver.truth.values.crc_flit_errors);
  EXPECT_EQ(receiver.counters.values.crc_flit_errors, 65535);
  EXPECT_EQ(total(result).replays_tx, 0);
}

TEST(Errors, AFaultActsOnlyWhileItLasts) {
  const std::string burst = fault("ber", "gpu1.link0.rx", "ber = 1e-5\nat = '100us'\nduration = '300us'");
  for (const char* pattern : {"idle", "stream"}) {
    expect_about(
        truth(run_traffic({"pair", {}, burst}, {.pattern = pattern, .duration = kMillisecond}), "gpu1.link0")
            .bit_errors,
        1e-5 * 200e9 * 300e-6);
  }
}

TEST(Errors, GenerationFoursCodeHidesSingleErrors) {
  const PortCounts counts =
      truth(run_stream({"pair", {"link.generation=4"}, ber_fault("gpu1.link0.rx", 1e-4)}, kMillisecond),
            "gpu1.link0");
  const double words = 212.5e9 * 1e-3 / 72;
  const double one_error = 72 * 1e-4 * std::pow(1 - 1e-4, 71);
  expect_about(counts.pre_fec_errors, words * one_error);
  expect_about(counts.fec_uncorrectable, words * (chance_of_any(1e-4, 72) - one_error));
  EXPECT_NEAR(counts.crc_flit_errors, counts.fec_uncorrectable, 4);
}

struct FecCase {
  Fidelity fidelity;
  const char* pattern;
  Time histogram_time;
  Time tail_time;
};

class ReedSolomonLink : public testing::TestWithParam<FecCase> {
 protected:
  /// The receiver's counts, and the codewords that it saw while the fault lasted.
  static std::pair<PortCounts, double> receive(double ber, Time duration) {
    const Result result =
        run_traffic({"pair", {"link.generation=5", fmt::format("link.ber={}", ber)}, "", GetParam().fidelity},
                    {.pattern = GetParam().pattern, .load = 1, .duration = duration});
    EXPECT_TRUE(result.succeeded());
    const PortCounts counts = truth(result, "gpu1.link0");
    EXPECT_EQ(counts.symbol_errors, 0);
    return {counts, std::accumulate(counts.fec_histogram.begin(), counts.fec_histogram.end(),
                                    counts.fec_uncorrectable)};
  }
};

TEST_P(ReedSolomonLink, HistogramIsBinomial) {
  const auto [counts, codewords] = receive(1e-4, GetParam().histogram_time);
  EXPECT_NEAR(codewords, in_units(GetParam().histogram_time, 12'800), 500);
  expect_about(counts.fec_histogram[0], 0.5804 * codewords);
  expect_about(counts.fec_histogram[1], 0.3159 * codewords);
  expect_about(counts.fec_histogram[2], 0.0858 * codewords);
  expect_about(counts.pre_fec_errors, 1e-4 * 5440 * codewords);
}

TEST_P(ReedSolomonLink, UncorrectableShareIsTheBinomialTail) {
  const auto [counts, codewords] = receive(1e-3, GetParam().tail_time);
  expect_about(counts.fec_uncorrectable, 1.53e-4 * codewords);
  EXPECT_GT(counts.fec_uncorrectable, 0);
}

INSTANTIATE_TEST_SUITE_P(BusyAndIdle, ReedSolomonLink,
                         testing::Values(FecCase{Fidelity::Packet, "stream", 2 * kMillisecond,
                                                 20 * kMillisecond},
                                         FecCase{Fidelity::Bit, "stream", 200 * kMicrosecond, kMillisecond},
                                         FecCase{Fidelity::Packet, "idle", 20 * kMillisecond, kSecond}));

TEST(Errors, WhatEscapesAnEightBitCrcCorruptsDataAtTheRateOfTheory) {
  // Its period is 127, so two wrong bits in a stretch escape when they lie a multiple of that apart.
  const int bits = 17 * 128;
  double escaping_pairs = 0;
  for (int distance = 127; distance < bits; distance += 127) escaping_pairs += bits - distance;
  const double ber = 1e-4;
  const double escape_chance = escaping_pairs * ber * ber * std::pow(1 - ber, bits - 2);

  Count escapes = 0;
  Count corrupted = 0;
  double stretches = 0;
  for (std::uint64_t seed = 1; seed <= 10; ++seed) {
    const Result result = run_stream({"pair",
                                      {"link.crc.polynomial=0x107", "link.replay.limit=1000"},
                                      ber_fault("gpu1.link0.rx", ber),
                                      seed % 2 == 0 ? Fidelity::Bit : Fidelity::Packet,
                                      seed},
                                     kMillisecond);
    const PortCounts& sender = truth(result, "gpu0.link0");
    stretches += static_cast<double>(sender.packets_tx) + static_cast<double>(sender.replayed_flits_tx) / 17;
    escapes += truth(result, "gpu1.link0").crc_escapes;
    corrupted += result.integrity.value().corrupted;
    EXPECT_TRUE(result.integrity.value().corrupted == 0 || !result.succeeded());
  }
  expect_about(escapes, stretches * escape_chance);
  // Most packets are being discarded anyway, on the way to a replay.
  EXPECT_GT(corrupted, 3);
}

TEST(Errors, APatternThatIsAMultipleOfThePolynomialReallyChangesTheResult) {
  std::string bits;
  for (int term = 0; term <= 25; ++term) {
    if ((0x3C260A7 >> term & 1) != 0) bits += fmt::format("{},", 500 - term);
  }
  const Rig rig{"pair",
                {},
                fault("bit_flip", "gpu1.link0.rx", fmt::format("packet = 2\nbits = [{}]", bits)),
                Fidelity::Bit};
  const Result result = run_collective(rig, {.kind = CollectiveKind::Broadcast, .bytes = 4096});
  EXPECT_EQ(total(result).crc_flit_errors, 0);
  EXPECT_EQ(total(result).crc_escapes, 1);
  EXPECT_EQ(result.integrity.value().corrupted, 1);
  EXPECT_GT(result.collectives.at(0).wrong_bytes, 0);
}

}  // namespace
}  // namespace nvlsim::test
