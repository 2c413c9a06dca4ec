#include <fmt/core.h>
#include <gtest/gtest.h>

#include "nvlsim/data/scenario/presets.h"
#include "support/files.h"
#include "support/simulation.h"

namespace nvlsim::test {
namespace {

using enum CollectiveKind;

double time_us(const Result& result) { return in_units(result.collectives.at(0).duration, kMicrosecond); }

TEST(Collectives, TheChakraSamplesReplay) {
  SKIP_WITHOUT_SAMPLES();
  // What each GPU sends, in eighths of a MiB, from each trace's operations and groups.
  for (const auto& [name, eighths] : {std::pair("astra-all_reduce-8", 14),
                                      {"astra-all_gather-8", 56},
                                      {"astra-reduce_scatter-8", 7},
                                      {"astra-all_to_all-8", 7},
                                      {"astra-custom-ring-8", 14},
                                      {"three-dim-groups-8", 3 * 8},
                                      {"subgroups-8", 4 * 56 + 24 + 4 * 7 + 6}}) {
    SCOPED_TRACE(name);
    const Result result = run_trace({"hgx-h100"}, sample_path("traces/chakra") / name);
    EXPECT_TRUE(result.succeeded());
    for (int gpu = 0; gpu < 8; ++gpu) {
      const PortCounts counts = total(result, fmt::format("gpu{}.", gpu));
      EXPECT_EQ(counts.data_tx_bytes, eighths * 131'072);
      EXPECT_EQ(counts.data_rx_bytes, counts.data_tx_bytes);
    }
  }
}

TEST(Collectives, ARingAllReduceFollowsTheAlphaBetaModel) {
  // Alpha and beta come from two sizes of a single exchange between neighbours.
  const Rig rig{"crossbar", {"nccl.launch_time=1ns", "nccl.kernel_limits=false", "nccl.chunk_bytes=32M"}};
  const double small_us = time_us(run_collective(rig, {.kind = SendRecv, .bytes = 128}));
  const double large_us = time_us(run_collective(rig, {.kind = SendRecv, .bytes = 1 << 20}));
  const double us_per_byte = (large_us - small_us) / (1 << 20);
  // That exchange also waits for its response, which a step of a ring does not.
  const double alpha_us = small_us / 2;
  for (const int gpus : {4, 8}) {
    for (const std::int64_t bytes : {64 << 10, 8 << 20}) {
      const double expected =
          2 * (gpus - 1) * (alpha_us + static_cast<double>(bytes) / gpus * us_per_byte) + alpha_us;
      EXPECT_NEAR(time_us(run_collective(rig, {.kind = AllReduce, .bytes = bytes}, Algorithm::Ring, gpus)),
                  expected, (bytes > 1 << 20 ? 0.01 : 0.05) * expected);
    }
  }
}

TEST(Collectives, ChunksPipelineThroughAChain) {
  const Rig rig{"crossbar", {"nccl.kernel_limits=false"}};
  const double one_hop_us =
      time_us(run_collective(rig, {.kind = Broadcast, .bytes = 4 << 20}, Algorithm::Ring, 2));
  EXPECT_LT(time_us(run_collective(rig, {.kind = Broadcast, .bytes = 4 << 20})), 1.3 * one_hop_us);
}

TEST(Collectives, ALateRankHoldsTheOthersAndComputeHidesCommunication) {
  Scenario scenario = scenario_of(
      {"pair", {"nccl.launch_time=8.4us", "nccl.kernel_limits=false", "gpu.kernel_byte_enables=false"}});
  Workload workload{.groups = {{0, 1}}, .collectives = {{.kind = Broadcast, .bytes = 8 << 20}}};
  workload.ranks = {{Step{.collective = 0}, Step{.compute_time = 300 * kMicrosecond}},
                    {Step{.compute_time = kMillisecond, .collective = 0}}};
  scenario.work = CollectiveWork{workload};
  const Result result = simulate(scenario);
  // Half of it fits the receiver's buffer and goes ahead; the rest waits.
  const double second_half_us = (4 << 20) / (25e3 * 8 / 9);
  EXPECT_NEAR(in_units(result.sim_time, kMicrosecond), 1000 + 8.4 + 1 + second_half_us, 1);
  EXPECT_EQ(result.exposed_communication, result.sim_time - 300 * kMicrosecond);
}

TEST(Collectives, NvlsPutsLessOnTheLinksThanARing) {
  constexpr std::int64_t kBytes = 72 * 4096;
  for (const auto& [system, gpus] : {std::pair("hgx-h100", 8), {"hgx-b200", 4}, {"gb200-nvl36x2", 72}}) {
    const PortCounts nvls =
        total(run_collective({system}, {.kind = AllReduce, .bytes = kBytes}, Algorithm::Nvls, gpus), "gpu1.");
    EXPECT_EQ(nvls.data_tx_bytes, kBytes + kBytes / gpus);
    EXPECT_EQ(nvls.data_rx_bytes, kBytes + kBytes / gpus);
  }
  EXPECT_EQ(total(run_collective({"hgx-h100"}, {.kind = AllReduce, .bytes = kBytes}), "gpu1.").data_tx_bytes,
            2 * kBytes * 7 / 8);
}

TEST(Collectives, TheSwitchesArithmeticBuffersAndGroupsAreFinite) {
  const Collective reduce_scatter{.kind = ReduceScatter, .bytes = 1 << 20};
  const auto nvls = [&](const std::string& setting) {
    return run_collective(
        {"crossbar", {"link.generation=4", "nccl.launch_time=1ns", "nccl.kernel_limits=false", setting}},
        reduce_scatter, Algorithm::Nvls);
  };
  // Seven additions for each of the four-byte words.
  const double adding_us = 7.0 * (1 << 18) / 10e3;
  EXPECT_NEAR(time_us(nvls("switch.sharp.gflops=10")), adding_us, 0.03 * adding_us);
  EXPECT_GT(time_us(nvls("switch.sharp.buffer_flits=16")),
            3 * time_us(nvls("switch.sharp.buffer_flits=8192")));

  Scenario scenario = scenario_of({"hgx-h100", {"switch.sharp.groups=1"}});
  Workload workload{.groups = {{0, 1}, {2, 3}},
                    .collectives = {{.kind = AllReduce, .bytes = 64, .group = 0},
                                    {.kind = AllReduce, .bytes = 64, .group = 1}}};
  workload.ranks = {
      {Step{.collective = 0}}, {Step{.collective = 0}}, {Step{.collective = 1}}, {Step{.collective = 1}}};
  scenario.work = CollectiveWork{workload, Algorithm::Nvls};
  const Result result = simulate(scenario);
  EXPECT_EQ(result.collectives.at(0).algorithm, "nvls");
  EXPECT_EQ(result.collectives.at(1).algorithm, "ring");
}

TEST(Collectives, RingsFillADirectMesh) {
  // Six links of 25.78 GB/s, with a header and a quarter of a response for every eight data flits.
  const Result result =
      run_collective({"dgx1-v100",
                      {"nccl.launch_time=1ns", "nccl.kernel_limits=false", "nccl.chunk_bytes=32K",
                       "gpu.kernel_byte_enables=false", "gpu.writes_per_response=4"}},
                     {.kind = AllReduce, .bytes = 6 << 20});
  EXPECT_NEAR(result.collectives.at(0).bus_gbytes_per_s(), 6 * 25.78 * 8 / 9.25, 3);
}

TEST(Collectives, ChainsThatShareALinkRunSideBySide) {
  const Result result = run_collective({"dgx1-v100",
                                        {"nccl.launch_time=1ns", "nccl.kernel_limits=false",
                                         "gpu.kernel_byte_enables=false", "gpu.writes_per_response=4"}},
                                       {.kind = Broadcast, .bytes = 6 << 20});
  // Each of the six chains has 64 chunks, and six more hops to fill.
  EXPECT_NEAR(result.collectives.at(0).bus_gbytes_per_s(), 6 * 25.78 * 8 / 9.25 * 64 / 70, 8);
}

TEST(Collectives, EveryPresetRunsOne) {
  for (const std::string& name : system_preset_names()) {
    if (name == "gb200-nvl576") continue;  // the bandwidth test and the benchmarks build that one
    const Result result = run_collective({name}, {.kind = AllToAll, .bytes = 10'000});
    EXPECT_TRUE(result.succeeded()) << name;
    EXPECT_GT(result.sim_time, 0);
  }
}

struct NumericCase {
  Rig rig;
  Algorithm algorithm;
  int gpus = 0;
};

class RealData : public testing::TestWithParam<NumericCase> {};

TEST_P(RealData, EveryCollectiveLeavesTheRightBuffers) {
  auto [rig, algorithm, gpus] = GetParam();
  rig.fidelity = Fidelity::Bit;
  rig.settings.emplace_back("nccl.chunk_bytes=1K");
  Count resent = 0;
  for (const CollectiveKind kind :
       {AllReduce, AllGather, ReduceScatter, AllToAll, Broadcast, Reduce, SendRecv}) {
    if (algorithm != Algorithm::Ring && kind > ReduceScatter) continue;  // the same as under ring
    const Result result = run_collective(rig, {.kind = kind, .bytes = 50'001, .root = 1}, algorithm, gpus);
    EXPECT_TRUE(result.succeeded()) << collective_names()[index(kind)];
    EXPECT_EQ(result.collectives.at(0).wrong_bytes, 0) << collective_names()[index(kind)];
    EXPECT_TRUE(kind != AllReduce ||
                result.collectives.at(0).algorithm == algorithm_names()[index(algorithm)]);
    resent += total(result).replayed_flits_tx;
  }
  EXPECT_EQ(resent > 0, rig.settings[0].starts_with("link.ber"));
}

INSTANTIATE_TEST_SUITE_P(
    Algorithms, RealData,
    testing::Values(NumericCase{{"hgx-h100"}, Algorithm::Ring}, NumericCase{{"hgx-h100"}, Algorithm::Tree},
                    NumericCase{{"hgx-h100"}, Algorithm::Nvls},
                    NumericCase{{"hgx-a100", {"link.ber=2e-5"}}, Algorithm::Ring, 7},
                    NumericCase{{"hgx-a100", {"link.ber=2e-5"}}, Algorithm::Tree, 7},
                    NumericCase{{"hgx-h100", {"link.ber=5e-4"}}, Algorithm::Nvls, 7},
                    NumericCase{{"dgx1-v100", {"link.ber=2e-5"}}, Algorithm::Ring},
                    NumericCase{{"dgx1-v100"}, Algorithm::Tree},
                    NumericCase{{"dgx2", {"link.ber=2e-5", "switch.sharp.groups=1"}}, Algorithm::Nvls},
                    NumericCase{{"pcie-gen4", {"pcie.path=host_staged"}}, Algorithm::Ring},
                    NumericCase{
                        {.system = "hgx-a100", .settings = {"link.ber=2e-5"}, .protocol = Protocol::Ll},
                        Algorithm::Ring,
                        3},
                    NumericCase{{.system = "dgx1-v100", .protocol = Protocol::Ll128}, Algorithm::Ring},
                    NumericCase{{.system = "hgx-h100", .protocol = Protocol::Ll128}, Algorithm::Tree}));

TEST(Collectives, AnUnevenAllToAllSendsWhatItsSplitsSay) {
  const Collective uneven{.kind = AllToAll, .bytes = 9000, .splits = {7, 4000, 0, 16, 0, 3333, 0, 1024, 9}};
  const Result result = run_collective({"hgx-h100", {}, "", Fidelity::Bit}, uneven, Algorithm::Ring, 3);
  EXPECT_EQ(result.collectives.at(0).wrong_bytes, 0);
  EXPECT_EQ(total(result, "gpu1.").data_rx_bytes, 4000 + 1024);
}

TEST(Collectives, NvlsSpansTwoLevelsOfSwitches) {
  const Result result =
      run_collective({"gb200-nvl576"}, {.kind = AllReduce, .bytes = 80 * 256}, Algorithm::Nvls, 80);
  EXPECT_TRUE(result.succeeded());
  EXPECT_EQ(total(result, "gpu79.").data_rx_bytes, 81 * 256);
}

}  // namespace
}  // namespace nvlsim::test
