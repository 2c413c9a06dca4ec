// Each of NCCL's mechanisms on its own, against arithmetic or against what NCCL is reported to do.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "nvlsim/tools/validation/benchmarks.h"
#include "support/refusal.h"
#include "support/simulation.h"

namespace nvlsim::test {
namespace {

using enum CollectiveKind;

Result run_work(const Rig& rig, CollectiveWork work) {
  Scenario scenario = scenario_of(rig);
  scenario.work = std::move(work);
  return simulate(scenario);
}

CollectiveRecord chosen_by_nccl(const std::string& system, CollectiveKind kind, int gpus,
                                std::int64_t bytes) {
  return run_work({.system = system, .fidelity = Fidelity::Flow}, {size_sweep(kind, gpus, {bytes})})
      .collectives.at(0);
}

double microseconds_of(const Result& result) {
  return in_units(result.collectives.at(0).duration, kMicrosecond);
}

TEST(NcclProtocols, PutTheirFlagsOnTheWire) {
  constexpr std::int64_t kShare = 960 << 4;
  for (const Fidelity level : {Fidelity::Packet, Fidelity::Flow}) {
    for (const auto& [protocol, wire_bytes] : {std::pair(Protocol::Simple, kShare),
                                               {Protocol::Ll, kShare * 2},
                                               {Protocol::Ll128, kShare * 128 / 120}}) {
      const Result result = run_collective({.system = "hgx-h100", .fidelity = level, .protocol = protocol},
                                           {.kind = AllReduce, .bytes = 8 * kShare});
      EXPECT_EQ(total(result, "gpu3.").data_tx_bytes, 14 * wire_bytes);
      EXPECT_EQ(result.collectives.at(0).protocol, protocol_names()[index(protocol)]);
    }
  }
}

TEST(NcclTuner, GoesFromLlToLl128ToSimpleAsTheSizeGrows) {
  EXPECT_EQ(chosen_by_nccl("hgx-h100", AllGather, 8, 1 << 20).protocol, "ll");
  EXPECT_EQ(chosen_by_nccl("hgx-h100", AllGather, 8, 8 << 20).protocol, "ll128");
  EXPECT_EQ(chosen_by_nccl("hgx-h100", AllGather, 8, 64 << 20).protocol, "simple");
  EXPECT_EQ(chosen_by_nccl("hgx-h100", AllToAll, 8, 8 << 14).protocol, "ll");
  EXPECT_EQ(chosen_by_nccl("hgx-h100", AllToAll, 8, 8 << 15).protocol, "simple");
  for (const std::int64_t bytes : {1 << 20, 4 << 20, 16 << 20})
    EXPECT_NE(chosen_by_nccl("pcie-gen5", AllGather, 8, bytes).protocol, "ll128");
}

// S. Bekman's ml-engineering reports these two thresholds.
TEST(NcclTuner, TakesNvlsFromFiveHoppersAndFromSixBlackwells) {
  for (const auto& [system, first] : {std::pair("hgx-h200", 5), {"hgx-b200", 6}}) {
    EXPECT_EQ(chosen_by_nccl(system, AllReduce, first - 1, 8LL << 30).algorithm, "ring");
    EXPECT_EQ(chosen_by_nccl(system, AllReduce, first, 8LL << 30).algorithm, "nvls");
  }
  EXPECT_EQ(chosen_by_nccl("hgx-a100", AllReduce, 8, 8LL << 30).algorithm, "ring");
  EXPECT_THAT(refusal([] {
                run_collective({.system = "hgx-h100", .protocol = Protocol::Ll},
                               {.kind = AllReduce, .bytes = 64}, Algorithm::Nvls);
              }),
              testing::HasSubstr("only the simple protocol"));
}

TEST(NcclLaunch, OneThreadForAllGpusShowsOnlyWhereItIsTheSlower) {
  const auto time_us = [](Launch launch, std::int64_t bytes) {
    return microseconds_of(
        run_work({.system = "hgx-h100", .settings = {"nccl.call_time=10us"}, .fidelity = Fidelity::Flow},
                 {.workload = size_sweep(AllReduce, 8, {bytes}), .launch = launch}));
  };
  EXPECT_DOUBLE_EQ(time_us(Launch::SingleThread, 1024), 80);
  EXPECT_LT(time_us(Launch::PerGpu, 1024), 20);
  EXPECT_EQ(time_us(Launch::SingleThread, 64 << 20), time_us(Launch::PerGpu, 64 << 20));
}

TEST(NcclKernels, EachLimitCostsWhatItSays) {
  for (const Fidelity level : {Fidelity::Packet, Fidelity::Flow}) {
    const auto time_us = [&](std::vector<std::string> settings, std::int64_t bytes) {
      return microseconds_of(run_collective({"hgx-h100", std::move(settings), "", level},
                                            {.kind = AllGather, .bytes = bytes}, Algorithm::Ring, 4));
    };
    // A ring of four has three steps, and two fences between them.
    EXPECT_NEAR(time_us({"nccl.simple.step_time=30us"}, 1024) - time_us({"nccl.simple.step_time=20us"}, 1024),
                30, 0.1);
    EXPECT_NEAR(
        time_us({"nccl.simple.fence_time=60us"}, 1024) - time_us({"nccl.simple.fence_time=50us"}, 1024), 20,
        0.1);
    // Two channels of 0.5 GB/s send two shares and half of the third, and copy that one out at half their
    // rate.
    const double share_us = (256 << 10) / 1e3;
    EXPECT_NEAR(time_us({"nccl.channels=2", "nccl.channel_GBps=0.5"}, 1 << 20), 4.5 * share_us,
                0.02 * 4.5 * share_us);
  }
}

TEST(NcclKernels, TwoAtOnceShareTheGpusChannels) {
  for (const Fidelity level : {Fidelity::Packet, Fidelity::Flow}) {
    const auto time_us = [&](std::uint32_t kernels) {
      Workload workload{.ranks = std::vector<std::vector<Step>>(4)};
      for (std::uint32_t n = 0; n < kernels; ++n) {
        workload.groups.push_back({0, 1, 2, 3});
        workload.collectives.push_back({.kind = ReduceScatter, .bytes = 1 << 20, .group = n});
        for (std::vector<Step>& steps : workload.ranks) steps.push_back({.collective = n});
      }
      // So slow that the wire has room for both.
      const Rig rig{"hgx-h100", {"nccl.channels=2", "nccl.channel_GBps=0.5"}, "", level};
      return in_units(
          run_work(rig, {.workload = workload, .algorithm = Algorithm::Ring, .protocol = Protocol::Simple})
              .sim_time,
          kMicrosecond);
    };
    // The second one's three shares of 256 KiB, at 1 GB/s.
    EXPECT_NEAR((time_us(2) - time_us(1)) / (3 * (256 << 10) / 1e3), 1, 0.2);
  }
}

TEST(NcclKernels, AHalvedLinkRateNearlyHalvesTheRingsPlateau) {
  for (const auto& [system, half_gbps] :
       {std::pair("hgx-a100", 25.0), {"hgx-h100", 53.125}, {"hgx-b200", 106.25}, {"gb200-nvl72", 106.25}}) {
    const Collective large{.kind = AllReduce, .bytes = 16LL << 30};
    const double ratio =
        microseconds_of(run_collective({system, {}, "", Fidelity::Flow}, large)) /
        microseconds_of(run_collective(
            {system, {fmt::format("link.lane_rate_gbps={}", half_gbps)}, "", Fidelity::Flow}, large));
    EXPECT_NEAR(ratio, 0.5, 0.03) << system;
  }
}

TEST(PlainCopies, MoveTheRightBytesInPacketsOfTheirEngine) {
  const Rig rig{"pair", {"link.ber=1e-5"}, "", Fidelity::Bit};
  for (const CopyTest test : {CopyTest::Write, CopyTest::Read, CopyTest::Bidir}) {
    for (const auto& [engine, packet_bytes] : {std::pair(CopyEngine::Ce, 256), {CopyEngine::Sm, 128}}) {
      const Result result =
          run_work(rig, copy_work(scenario_of(rig).system, {test, engine, 64 << 10}, {{0, 1}}));
      EXPECT_EQ(result.collectives.at(0).wrong_bytes, 0);
      const PortCounts& copier = truth(result, "gpu0.link0");
      EXPECT_EQ(copier.data_tx_bytes, test == CopyTest::Read ? 0 : 64 << 10);
      EXPECT_EQ(copier.data_rx_bytes, test == CopyTest::Write ? 0 : 64 << 10);
      EXPECT_TRUE(test == CopyTest::Bidir || std::cmp_equal(copier.packets_tx, (64 << 10) / packet_bytes));
    }
  }
}

TEST(PlainCopies, TakeTheSameTimeAtBothLevels) {
  for (const char* system : {"hgx-a100", "dgx1-v100"}) {
    for (const CopyTest test : {CopyTest::Write, CopyTest::Read, CopyTest::Bidir, CopyTest::Latency}) {
      for (const CopyEngine engine : {CopyEngine::Ce, CopyEngine::Sm}) {
        const CollectiveWork work =
            copy_work(scenario_of({system}).system, {test, engine, 2 << 20}, {{0, 3}});
        EXPECT_NEAR(microseconds_of(run_work({system, {}, "", Fidelity::Flow}, work)) /
                        microseconds_of(run_work({system}, work)),
                    1, 0.05)
            << system << " " << copy_test_names()[index(test)] << " " << copy_engine_names()[index(engine)];
      }
    }
  }
}

}  // namespace
}  // namespace nvlsim::test
