// Rates against what the wire allows.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "nvlsim/base/protocol/line_format.h"
#include "nvlsim/data/scenario/presets.h"
#include "support/simulation.h"

namespace nvlsim::test {
namespace {

/// The payload that reached gpu1, in GB/s.
double stream_gbytes_per_s(const Result& result) {
  return static_cast<double>(total(result, "gpu1.").data_rx_bytes) / in_units(result.sim_time, kNanosecond);
}

TEST(Bandwidth, OneWayWritesLoseOneHeaderFlitForEachPacket) {
  for (const int data_flits : {2, 4, 6, 8, 16}) {
    const double expected = 25.0 * data_flits / (data_flits + 1);
    EXPECT_NEAR(stream_gbytes_per_s(run_stream({"pair"}, 100 * kMicrosecond, 16 * data_flits)), expected,
                0.01 * expected);
  }
}

TEST(Bandwidth, EachGenerationHasItsFlitRate) {
  const std::array flit_gbytes_per_s{20.0, 25.78125, 25.0, 26.5625 * 8 / 9, 50.0, 41.67};
  for (int generation = 1; generation <= 6; ++generation) {
    const double expected = flit_gbytes_per_s[generation - 1] * 16 / 17;
    const Result result =
        run_stream({"pair", {fmt::format("link.generation={}", generation)}}, 100 * kMicrosecond);
    EXPECT_NEAR(stream_gbytes_per_s(result), expected, 0.01 * expected) << generation;
  }
}

TEST(Bandwidth, APartlyWrittenSectorCostsAByteEnableFlit) {
  const PortCounts sent = truth(run_stream({"pair"}, kMicrosecond, 20), "gpu0.link0");
  EXPECT_EQ(sent.raw_tx_bytes, sent.packets_tx * 4 * 16);
  EXPECT_EQ(sent.data_tx_bytes, sent.packets_tx * 2 * 16);
}

TEST(Bandwidth, OneStreamFillsTheLinksOfEverySwitchedPresetWithoutAStall) {
  int switched = 0;
  for (const std::string& name : system_preset_names()) {
    const System system = load_system(name);
    if (system.topology.count(DeviceKind::NvSwitch) == 0 ||
        system.parameters.values().link.protocol != LinkProtocol::NvLink)
      continue;
    ++switched;
    for (const int payload_bytes : {32, 256}) {
      SCOPED_TRACE(fmt::format("{}, {} B", name, payload_bytes));
      const Result result = run_stream({name}, 12 * kMicrosecond, payload_bytes);
      EXPECT_NEAR(result.traffic.accepted_load, 1, 0.01);
      EXPECT_EQ(total(result).credit_stall_ps + total(result).replay_stall_ps, 0);
    }
  }
  EXPECT_EQ(switched, 13);
}

TEST(Bandwidth, ASmallReplayBufferGivesOneWindowForEachRoundTrip) {
  for (const int packets : {2, 4, 16}) {
    const Result result =
        run_stream({"pair", {"link.latency=500ns", fmt::format("link.replay.depth_flits={}", 17 * packets)}},
                   kMillisecond);
    // Out and back, the packet and the flit with its CRC, the ACK's wait and the ACK.
    const double round_trip_ns = 2 * 500 + 18 * 0.64 + 20 + 0.64;
    const double expected = 256 * packets / round_trip_ns;
    EXPECT_NEAR(stream_gbytes_per_s(result), expected, 0.02 * expected);
    EXPECT_GT(truth(result, "gpu0.link0").replay_stall_ps, 0.8 * kMillisecond);
  }
}

TEST(Bandwidth, FewCreditsGiveOnePoolForEachCreditLoop) {
  const Result result =
      run_stream({"pair", {"link.latency=500ns", "link.credits.data_flits=64"}}, kMillisecond);
  // As an ACK's round trip, but the GPU holds the buffer for its own latency.
  const double expected = 64 * 16 / (2 * 500 + 18 * 0.64 + 200 + 20 + 0.64);
  EXPECT_NEAR(stream_gbytes_per_s(result), expected, 0.02 * expected);
  EXPECT_GT(truth(result, "gpu0.link0").credit_stall_ps, 0.8 * kMillisecond);
}

TEST(Bandwidth, DefaultBuffersFollowALongCable) {
  const Result result = run_stream({"crossbar", {"link.latency=5us"}}, 200 * kMicrosecond);
  EXPECT_NEAR(result.traffic.accepted_load, 1, 0.01);
}

TEST(Bandwidth, AcksAndCreditsTakeFlitsOfTheirOwnOnlyWhenNoHeaderCarriesThem) {
  const Result one_way = run_stream({"pair"}, 20 * kMicrosecond);
  EXPECT_GT(truth(one_way, "gpu1.link0").control_flits_tx, truth(one_way, "gpu1.link0").packets_rx / 3);
  const Result both_ways = run_traffic({"pair"}, {.load = 1, .duration = 20 * kMicrosecond});
  EXPECT_LT(truth(both_ways, "gpu1.link0").control_flits_tx, 40);
  EXPECT_NEAR(both_ways.traffic.accepted_load, 1, 0.01);
}

TEST(Bandwidth, PcieLosesItsLineCodeAndItsTlpOverhead) {
  for (const auto& [name, raw_gbytes_per_s] :
       {std::pair("pcie-gen3", 15.75), {"pcie-gen4", 31.5}, {"pcie-gen5", 63.0}}) {
    const Result result = run_stream({name}, 200 * kMicrosecond);
    const double expected = raw_gbytes_per_s * 256 / 280;
    EXPECT_NEAR(256.0 * result.traffic.packets_delivered / in_units(result.sim_time, kNanosecond), expected,
                0.01 * expected);
  }
}

TEST(Bandwidth, StagingThroughTheHostCrossesItsLinkAndTakesLonger) {
  const Collective copy{.kind = CollectiveKind::Broadcast, .bytes = 1 << 20};
  const Result direct = run_collective({"pcie-gen4"}, copy, Algorithm::Ring, 2);
  const Result staged = run_collective({"pcie-gen4", {"pcie.path=host_staged"}}, copy, Algorithm::Ring, 2);
  const auto host_bytes = [](const Result& result) {
    return std::ranges::find(result.host_ports, "cpu0.pcie0", &PortRecord::id)->truth.values.data_rx_bytes;
  };
  EXPECT_EQ(host_bytes(direct), 0);
  EXPECT_EQ(host_bytes(staged), 1 << 20);
  EXPECT_GT(staged.sim_time, direct.sim_time);
}

}  // namespace
}  // namespace nvlsim::test
