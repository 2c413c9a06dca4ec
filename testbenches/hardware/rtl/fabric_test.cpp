// The link layer in a running fabric, held against the same run without RTL.
#include <gmock/gmock.h>

#include "hardware/rtl/lockstep.h"
#include "nvlsim/data/trace/load.h"
#include "nvlsim/hardware/rtl/rtl_limits.h"
#include "support/files.h"
#include "support/refusal.h"
#include "support/simulation.h"

namespace nvlsim::test {
namespace {

using Work = decltype(Scenario::work);

Result run_with_rtl(Rig rig, const std::vector<std::string>& ports, const Work& work) {
  rig.fidelity = Fidelity::Bit;
  rig.seed += rtl_seed() - 1;
  Scenario scenario = scenario_of(rig);
  scenario.work = work;
  scenario.rtl_ports = find_rtl_ports(scenario.system.topology, ports);
  return simulate(scenario);
}

Work ring_all_reduce(std::int64_t bytes, int gpus) {
  Workload workload{.groups = {{}}, .collectives = {{.kind = CollectiveKind::AllReduce, .bytes = bytes}}};
  for (int rank = 0; rank < gpus; ++rank) workload.groups[0].push_back(rank);
  workload.ranks.assign(gpus, {Step{.collective = 0}});
  return CollectiveWork{workload, Algorithm::Ring};
}

/// Unlike posted writes, reads outlive a link.
Work random_reads(double load, Time duration) {
  return SyntheticTraffic{.load = load, .duration = duration, .read_share = 1};
}

Count rtl_clock_cycles(const Result& result) {
  const std::string_view words = "ran as RTL, for ";
  for (const std::string& note : result.notes) {
    if (const auto at = note.find(words); at != std::string::npos)
      return std::stoull(note.substr(at + words.size()));
  }
  return 0;
}

void expect_the_same_payload(const Result& rtl, const Result& model) {
  ASSERT_TRUE(rtl.succeeded()) << rtl.failure.value_or("the integrity counts are above zero");
  for (const CollectiveRecord& collective : rtl.collectives) EXPECT_EQ(collective.wrong_bytes, 0);
  for (const PortRecord& expected : model.ports) {
    const PortCounts& found = port(rtl, expected.id).counters.values;
    EXPECT_EQ(found.data_tx_bytes, expected.counters.values.data_tx_bytes) << expected.id;
    EXPECT_EQ(found.data_rx_bytes, expected.counters.values.data_rx_bytes) << expected.id;
  }
}

void expect_within_two_percent(const Result& rtl, const Result& model) {
  EXPECT_NEAR(in_units(rtl.sim_time, model.sim_time), 1, 0.02);
}

TEST(RtlInFabric, CarriesARealChakraAllReduceThroughErrors) {
  SKIP_WITHOUT_SAMPLES();
  const Work work = CollectiveWork{
      load_workload({.paths = {sample_path("traces/chakra/astra-all_reduce-8")}, .system_gpus = 8}),
      Algorithm::Ring};
  const Result model = run_with_rtl({"hgx-a100"}, {}, work);
  const Result clean = run_with_rtl({"hgx-a100"}, {"gpu0.link0"}, work);
  expect_the_same_payload(clean, model);
  expect_within_two_percent(clean, model);

  const Result noisy = run_with_rtl({"hgx-a100", {}, ber_fault("gpu0.link0", 1e-5)}, {"gpu0.link0"}, work);
  expect_the_same_payload(noisy, model);
  EXPECT_GT(port(noisy, "gpu0.link0").counters.values.replays_tx, 0);
  EXPECT_GT(port(noisy, "gpu0.link0").counters.values.replays_rx, 0);
}

TEST(RtlInFabric, KeepsTimeAndCountsInEveryGeneration) {
  for (int generation = 1; generation <= 6; ++generation) {
    SCOPED_TRACE(generation);
    const Rig rig{"pair", {fmt::format("link.generation={}", generation)}};
    const Work work = ring_all_reduce(64 << 10, 2);
    const Result model = run_with_rtl(rig, {}, work);
    const Result rtl = run_with_rtl(rig, {generation % 2 == 0 ? "*" : "gpu0.link0"}, work);
    expect_the_same_payload(rtl, model);
    expect_within_two_percent(rtl, model);
    EXPECT_NEAR(rtl.training_time, model.training_time, kMicrosecond);
    for (const auto count :
         {&PortCounts::raw_tx_bytes, &PortCounts::raw_rx_bytes, &PortCounts::packets_tx,
          &PortCounts::packets_rx, &PortCounts::dataless_tx_bytes, &PortCounts::replays_tx})
      EXPECT_EQ(truth(rtl, "gpu0.link0").*count, truth(model, "gpu0.link0").*count);
  }
}

TEST(RtlInFabric, RetriesCodewordsAsTheModelDoes) {
  // The two meet other errors, so single runs differ by chance, and some have a recovery.
  std::vector<double> ratios;
  for (std::uint64_t seed = 1; seed <= 5; ++seed) {
    const Rig rig{"pair", {"link.generation=5"}, ber_fault("gpu0.link0", 2e-3), Fidelity::Bit, seed};
    const Result model = run_with_rtl(rig, {}, ring_all_reduce(256 << 10, 2));
    const Result rtl = run_with_rtl(rig, {"gpu0.link0"}, ring_all_reduce(256 << 10, 2));
    expect_the_same_payload(rtl, model);
    ratios.push_back(in_units(rtl.sim_time, model.sim_time));
    const PortCounts& counts = truth(rtl, "gpu0.link0");
    EXPECT_GT(counts.plr_retries, 5);
    EXPECT_GT(counts.plr_resent_codewords, counts.plr_retries);
  }
  std::ranges::sort(ratios);
  EXPECT_NEAR(ratios[2], 1, 0.05);
}

TEST(RtlInFabric, SuffersTheFaultsOfTheProtocolAsTheModelDoes) {
  for (const char* place :
       {"lost_acks rx", "lost_acks tx", "lost_credits rx", "port_stall tx", "poison rx"}) {
    SCOPED_TRACE(place);
    const std::vector<std::string_view> words = split(place, ' ');
    const Rig rig{"pair",
                  {"link.credits.headers=64"},
                  fault(words[0], fmt::format("gpu0.link0.{}", words[1]), "at = '1us'\nduration = '3us'")};
    const Result healthy = run_with_rtl({rig.system, rig.settings}, {}, random_reads(0.3, 3 * kMicrosecond));
    const Result model = run_with_rtl(rig, {}, random_reads(0.3, 3 * kMicrosecond));
    const Result rtl = run_with_rtl(rig, {"gpu0.link0"}, random_reads(0.3, 3 * kMicrosecond));
    EXPECT_TRUE(model.failure || model.sim_time > 1.1 * static_cast<double>(healthy.sim_time));
    EXPECT_EQ(rtl.succeeded(), model.succeeded()) << rtl.failure.value_or("");
    EXPECT_NEAR(in_units(rtl.sim_time, model.sim_time), 1, 0.05);
    EXPECT_EQ(total(rtl).replays_tx, total(model).replays_tx);
    EXPECT_EQ(total(rtl).crc_flit_errors, 0);
  }
}

/// NVLSIM_RTL_CYCLES makes it longer.
TEST(RtlInFabric, CarriesRandomTrafficThroughErrorsOnBothSidesOfASwitch) {
  const Work work =
      SyntheticTraffic{.load = 0.6, .payload_bytes = 64, .duration = rtl_cycles() * 640, .read_share = 0.3};
  const Rig rig{"crossbar", {"topology.gpus=3", "link.ber=1e-5"}};
  const Result rtl = run_with_rtl(rig, {"gpu0.link0", "switch0.port0", "switch0.port1"}, work);
  ASSERT_TRUE(rtl.succeeded()) << rtl.failure.value_or("the integrity counts are above zero");
  for (const PortRecord& record : rtl.ports) {
    const PortCounts& counts = record.truth.values;
    EXPECT_GT(counts.replays_rx, 0) << record.id;
    EXPECT_LE(counts.replays_rx, truth(rtl, record.peer).replays_tx) << record.id;
    EXPECT_EQ(counts.data_rx_bytes, truth(rtl, record.peer).data_tx_bytes) << record.id;
    EXPECT_EQ(counts.raw_rx_bytes, truth(rtl, record.peer).raw_tx_bytes) << record.id;
    EXPECT_NEAR(counts.crc_flit_errors, counts.bit_errors, 2 + 0.05 * counts.bit_errors) << record.id;
  }
}

TEST(RtlInFabric, OneWrongBitCostsOneCrcErrorAndOneReplay) {
  for (const std::string direction : {"rx", "tx"}) {
    const Result result =
        run_with_rtl({"pair", {}, fault("bit_flip", "gpu0.link0." + direction, "packet = 3\nbits = [200]")},
                     {"gpu0.link0"}, ring_all_reduce(16 << 10, 2));
    const PortCounts& receiver = truth(result, direction == "rx" ? "gpu0.link0" : "gpu1.link0");
    const PortCounts& sender = truth(result, direction == "rx" ? "gpu1.link0" : "gpu0.link0");
    EXPECT_TRUE(result.succeeded());
    EXPECT_EQ(receiver.crc_flit_errors, 1);
    EXPECT_EQ(receiver.replays_rx, 1);
    EXPECT_EQ(sender.replays_tx, 1);
    EXPECT_EQ(sender.crc_flit_errors + receiver.replays_tx, 0);
  }
}

TEST(RtlInFabric, StompsAPacketThatIsStillQueuedOrAlreadyLeaving) {
  for (const std::string latency : {"110ns", "1ns"}) {
    SCOPED_TRACE(latency);
    const Result result =
        run_with_rtl({"crossbar",
                      {"topology.gpus=2", "switch.latency=" + latency},
                      fault("bit_flip", "gpu0.link0.tx", "packet = 3\nbits = [1000]")},
                     {"switch0.port1", "gpu1.link0"},
                     SyntheticTraffic{.pattern = "stream", .load = 1, .duration = kMicrosecond});
    EXPECT_TRUE(result.succeeded());
    const PortCounts& next_hop = truth(result, "gpu1.link0");
    EXPECT_EQ(next_hop.stomped_packets_rx, 1);
    EXPECT_EQ(next_hop.crc_flit_errors, 0);
    EXPECT_EQ(next_hop.data_rx_bytes, truth(result, "gpu0.link0").data_tx_bytes);
    EXPECT_EQ(next_hop.data_rx_bytes, truth(result, "switch0.port1").data_tx_bytes);
  }
}

TEST(RtlInFabric, TrainsAndRecoversAsTheModelDoes) {
  for (const std::string& faults :
       {fault("lane_down", "gpu0.link0.rx.lane1", "at = '2us'"),
        fault("lane_down", "gpu0.link0.tx.lane2", "at = '2us'"),
        fault("rate_limit", "gpu0.link0", "gbps = 30"), fault("link_down", "gpu0.link0", "at = '2us'"),
        fault("link_down", "gpu0.link0", "at = 'boot'")}) {
    SCOPED_TRACE(faults);
    const Rig rig{"pair", {"topology.links=2", "fabric.on_link_failure=reroute"}, faults};
    const Result model = run_with_rtl(rig, {}, random_reads(0.2, 4 * kMicrosecond));
    const Result rtl = run_with_rtl(rig, {"gpu0.link0"}, random_reads(0.2, 4 * kMicrosecond));
    EXPECT_TRUE(rtl.succeeded()) << rtl.failure.value_or("");
    expect_within_two_percent(rtl, model);
    const PortRecord& found = port(rtl, "gpu0.link0");
    const PortRecord& expected = port(model, "gpu0.link0");
    EXPECT_NE(expected.active_lanes * expected.lane_rate_gbps, 4 * 50);
    EXPECT_EQ(found.state, expected.state);
    EXPECT_EQ(found.active_lanes, expected.active_lanes);
    EXPECT_EQ(found.lane_rate_gbps, expected.lane_rate_gbps);
    EXPECT_EQ(found.truth.values.recoveries_succeeded, expected.truth.values.recoveries_succeeded);
    EXPECT_EQ(found.truth.values.recoveries_failed, expected.truth.values.recoveries_failed);
  }
}

TEST(RtlInFabric, ComesBackFromFaultAfterARepair) {
  const Rig rig{
      "pair",
      {"topology.links=2", "link.training.detect_time=2us", "link.training.lock_time=2us",
       "link.training.recovery_time=2us", "fabric.return_delay=1us", "fabric.on_link_failure=reroute"},
      fault("link_down", "gpu0.link0", "at = '2us'\nduration = '15us'")};
  const Result result = run_with_rtl(rig, {"gpu0.link0"}, random_reads(0.1, 35 * kMicrosecond));
  EXPECT_TRUE(result.succeeded()) << result.failure.value_or("");
  EXPECT_GT(truth(result, "gpu0.link0").recoveries_failed, 0);
  EXPECT_GT(truth(result, "gpu1.link0").stomped_packets_rx, 0);
  EXPECT_EQ(port(result, "gpu0.link0").state, "active");
}

TEST(RtlInFabric, RestsAndWakesAsTheModelDoes) {
  for (const std::string policy : {"sleep", "single_lane"}) {
    SCOPED_TRACE(policy);
    const Rig rig{
        "pair",
        {"link.power.when_idle=" + policy, "link.power.idle_threshold=10us", "link.power.wake_time=2us"}};
    const Work work = random_reads(0.0003, 300 * kMicrosecond);
    const Result model = run_with_rtl(rig, {}, work);
    const Result rtl = run_with_rtl(rig, {"gpu0.link0"}, work);
    expect_the_same_payload(rtl, model);
    expect_within_two_percent(rtl, model);
    EXPECT_EQ(truth(rtl, "gpu0.link0").low_power_entries, truth(model, "gpu0.link0").low_power_entries);
    EXPECT_GE(truth(rtl, "gpu0.link0").low_power_entries, 2);
  }
}

TEST(RtlInFabric, ItsClockStopsThroughTrainingAndIdling) {
  const Result result =
      run_with_rtl({"pair"}, {"gpu0.link0"}, SyntheticTraffic{.pattern = "idle", .duration = kHour});
  EXPECT_EQ(port(result, "gpu0.link0").state, "active");
  EXPECT_GT(result.training_time, 500 * kMillisecond);
  EXPECT_THAT(rtl_clock_cycles(result), testing::AllOf(testing::Gt(0), testing::Lt(200)));
}

TEST(RtlInFabric, TheWindowChangesNothing) {
  const auto run = [](const std::string& window) {
    return comparable(run_with_rtl({"crossbar", {"topology.gpus=3", "link.ber=3e-5", "sim.window=" + window}},
                                   {"gpu0.link0", "switch0.port0", "switch0.port1"},
                                   ring_all_reduce(48 << 10, 3)));
  };
  const std::string usual = run("50ns");
  EXPECT_EQ(run("1ns"), usual);
  EXPECT_EQ(run("300ps"), usual);
}

TEST(RtlInFabric, RefusesWhatItCannotRunAndSaysWhy) {
  const auto refusal_of = [](const Rig& rig, const std::string& place = "gpu0.link0") {
    return refusal([&] {
      Scenario scenario = scenario_of(rig);
      scenario.rtl_ports = find_rtl_ports(scenario.system.topology, {place});
      simulate(scenario);
    });
  };
  using enum Fidelity;
  for (const auto& [rig, reason] : std::vector<std::pair<Rig, std::string>>{
           {{"pair", {}, "", Packet}, "the packet level has none"},
           {{"pair", {}, "", Flow}, "the flow level has none"},
           {{"pair", {"link.crc.polynomial=0x107"}, "", Bit}, "link.crc.polynomial is 0x107"},
           {{"pair", {"link.monitor.errors=5"}, "", Bit}, "error-rate monitor"},
           {{"pair", {}, fault("seating", "gpu0.link0", "gap_mm = 1"), Bit}, "heat"}})
    EXPECT_THAT(refusal_of(rig), testing::AllOf(testing::StartsWith("--rtl: "), testing::HasSubstr(reason)));
  EXPECT_THAT(refusal_of({"pair"}, "gpu0.link0.rx"), testing::HasSubstr("part of a port"));
}

}  // namespace
}  // namespace nvlsim::test
