#include <gmock/gmock.h>

#include <bit>
#include <numeric>

#include "nvlsim/engine/probes/error_spread.h"
#include "support/refusal.h"
#include "support/simulation.h"

namespace nvlsim::test {
namespace {

using testing::HasSubstr;

using Work = decltype(Scenario::work);

CollectiveWork all_reduce_of(std::int64_t bytes, int gpus) {
  std::vector<int> ranks(gpus);
  std::iota(ranks.begin(), ranks.end(), 0);
  Workload workload{.groups = {ranks}, .collectives = {{.kind = CollectiveKind::AllReduce, .bytes = bytes}}};
  workload.ranks.assign(gpus, {Step{.collective = 0}});
  return {std::move(workload), Algorithm::Ring};
}

Result sampled(const Rig& rig, const Work& work, Time interval) {
  Scenario scenario = scenario_of(rig);
  scenario.work = work;
  scenario.sample_interval = interval;
  return simulate(scenario);
}

std::size_t place_of(const Result& result, std::string_view id) {
  return &port(result, id) - result.ports.data();
}

void expect_counts_rise_to_the_final_ones(const Result& result) {
  const std::size_t last = result.samples.times.size() - 1;
  for (std::size_t n = 0; n < result.ports.size(); ++n) {
    for (const Series& series : result.samples.ports[n].truth)
      EXPECT_TRUE(std::ranges::is_sorted(series.values))
          << result.ports[n].id << count_slots()[series.slot].name;
    const PortRecord end = port_at(result, n, last);
    EXPECT_EQ(std::bit_cast<CountRow>(end.truth.values),
              std::bit_cast<CountRow>(result.ports[n].truth.values));
    EXPECT_EQ(std::bit_cast<CountRow>(end.counters.values),
              std::bit_cast<CountRow>(result.ports[n].counters.values));
  }
}

TEST(Samples, ChangeNeitherTimesNorFinalCountsAtAnyLevel) {
  const std::string faults = fault("ber", "gpu0.link0.rx", "ber = 3e-4\nat = '5us'\nduration = '60us'") +
                             fault("lane_down", "gpu1.link1.rx.lane0", "at = '20us'");
  for (const Fidelity level : {Fidelity::Bit, Fidelity::Packet, Fidelity::Flow}) {
    for (const char* generation : {"link.generation=3", "link.generation=4", "link.generation=5"}) {
      SCOPED_TRACE(fidelity_names()[index(level)] + " " + generation);
      const Rig rig{"pair", {generation, "topology.links=2", "link.ber=1e-6"}, faults, level};
      const Work work = all_reduce_of(level == Fidelity::Bit ? 256 << 10 : 4 << 20, 2);
      Result result = sampled(rig, work, 1'234'567);
      ASSERT_GT(result.samples.times.size(), 5);
      expect_counts_rise_to_the_final_ones(result);
      result.samples = {};
      EXPECT_EQ(comparable(result), comparable(sampled(rig, work, 0)));
    }
  }
}

TEST(Samples, AreTheSameForAnyWindowBehindASwitch) {
  const auto run = [](const char* window, Time interval) {
    return sampled({"crossbar", {"topology.gpus=4", window}, ber_fault("gpu1.link0", 1e-5)},
                   SyntheticTraffic{.load = 0.9, .duration = 10 * kMicrosecond}, interval);
  };
  Result result = run("sim.window=auto", 333'333);
  EXPECT_EQ(comparable(result), comparable(run("sim.window=7ns", 333'333)));
  result.samples = {};
  EXPECT_EQ(comparable(result), comparable(run("sim.window=auto", 0)));
}

TEST(Samples, ShowAStreamAtTheWireRateAtEveryMoment) {
  const Result result =
      sampled({"pair"}, SyntheticTraffic{"stream", 1, 256, 20 * kMicrosecond}, kMicrosecond);
  const std::size_t sender = place_of(result, "gpu0.link0");
  EXPECT_EQ(port_at(result, sender, 0).truth.values.raw_tx_bytes, 0);
  const double wire_bytes_per_us = result.ports[sender].wire_use->wire * 1000;
  for (std::size_t sample = 2; sample < 20; ++sample) {
    EXPECT_NEAR(port_at(result, sender, sample).truth.values.raw_tx_bytes -
                    port_at(result, sender, sample - 1).truth.values.raw_tx_bytes,
                wire_bytes_per_us, 17 * 16);
  }
}

TEST(Samples, CatchAFlowInTheMiddle) {
  const Result result =
      sampled({.system = "pair", .fidelity = Fidelity::Flow}, all_reduce_of(1 << 30, 2), kMillisecond);
  const std::size_t sender = place_of(result, "gpu0.link0");
  const auto sent_bytes = static_cast<double>(port_at(result, sender, 10).truth.values.data_tx_bytes);
  EXPECT_NEAR(sent_bytes / result.ports[sender].truth.values.data_tx_bytes,
              in_units(10 * kMillisecond, result.sim_time), 0.002);
}

TEST(Samples, GiveIdleErrorsThePoissonLawWhileTheirFaultLasts) {
  const Rig rig{"pair",
                {"link.generation=5", "link.ber=0"},
                fault("ber", "gpu0.link0.rx", "ber = 1e-12\nat = '1h'\nduration = '2h'")};
  const Result result =
      sampled(rig, SyntheticTraffic{.pattern = "idle", .duration = 4 * kHour}, 10 * kSecond);
  const std::size_t receiver = place_of(result, "gpu0.link0");
  const auto errors = [&](std::size_t sample) {
    return port_at(result, receiver, sample).truth.values.bit_errors;
  };
  EXPECT_EQ(errors(360), 0);
  EXPECT_EQ(errors(1081), truth(result, "gpu0.link0").bit_errors);
  constexpr double kExpected = 1e-12 * 2 * 212.5e9 * 10;
  double squares = 0;
  for (std::size_t sample = 360; sample < 1080; ++sample)
    squares += std::pow(static_cast<double>(errors(sample + 1) - errors(sample)) - kExpected, 2);
  EXPECT_NEAR(squares / 720, kExpected, 0.2 * kExpected);
}

TEST(Samples, ShowStatesWidthsAndStuckCountersAsTheyWere) {
  const Rig rig{
      "pair",
      {},
      ber_fault("gpu0.link0.rx", 1e-6) + fault("lane_down", "gpu1.link0.rx.lane1", "at = '5500ms'")};
  const Result result = sampled(rig, SyntheticTraffic{.pattern = "idle", .duration = 10 * kSecond}, kSecond);
  const std::size_t receiver = place_of(result, "gpu0.link0");
  const PortRecord before = port_at(result, receiver, 5);
  EXPECT_EQ(result.samples.times.at(5), 5 * kSecond);
  EXPECT_EQ(before.active_lanes, 4);
  EXPECT_EQ(port_at(result, receiver, 6).active_lanes, 2);
  EXPECT_GT(before.truth.values.crc_flit_errors, 65535);
  EXPECT_EQ(before.counters.values.crc_flit_errors, 65535);
  EXPECT_EQ(to_json(result_from_json(to_json(result))), to_json(result));
}

TEST(PackedResult, HoldsNoMoreAndNoLessThanASavedOne) {
  for (const char* system : {"ac922", "h100-pcie-bridge", "gh200-quad"}) {
    const Result result =
        sampled({system, {"link.ber=1e-5"}}, SyntheticTraffic{.duration = 2 * kMicrosecond}, kMicrosecond);
    const Result saved = result_from_json(to_json(result));
    for (const auto ports : {&Result::ports, &Result::host_ports}) {
      for (std::size_t n = 0; n < (result.*ports).size(); ++n) {
        for (const auto view : {&PortRecord::counters, &PortRecord::truth}) {
          const CounterView& one = (result.*ports)[n].*view;
          const CounterView& other = (saved.*ports)[n].*view;
          EXPECT_EQ(std::bit_cast<CountRow>(one.values), std::bit_cast<CountRow>(other.values));
          EXPECT_EQ(one.lanes, other.lanes);
        }
      }
    }
  }
}

TEST(Samples, AreRefusedAboveTheLimit) {
  const SyntheticTraffic idle{.pattern = "idle", .duration = kHour};
  EXPECT_THAT(refusal([&] { sampled({"pair"}, idle, kNanosecond); }), HasSubstr("at most 500000 samples"));
  // Nobody knows how long this takes until it has run.
  EXPECT_THAT(refusal([] { sampled({"hgx-h100"}, all_reduce_of(1 << 30, 8), kNanosecond); }),
              HasSubstr("at most 1000000 readings"));
}

TEST(ErrorSpread, KeepsEqualCountsEqualAndSumsWhole) {
  ErrorSpread spread({.crc_flit_errors = 900,
                      .bit_errors = 1000,
                      .fec_uncorrectable = 900,
                      .lane_bit_errors = {300, 0, 700}});
  Random random(1, "spread");
  for (const double share : {0.0, 0.1, 0.5, 0.5, 1.0}) {
    const PortCounts counts = spread.until(share, random);
    EXPECT_NEAR(counts.bit_errors, 1000 * share, 4 * std::sqrt(1000 * share * (1 - share)));
    EXPECT_EQ(counts.lane_bit_errors[0] + counts.lane_bit_errors[2], counts.bit_errors);
    EXPECT_EQ(counts.crc_flit_errors, counts.fec_uncorrectable);
    EXPECT_LE(counts.crc_flit_errors, counts.bit_errors);
  }
}

}  // namespace
}  // namespace nvlsim::test
