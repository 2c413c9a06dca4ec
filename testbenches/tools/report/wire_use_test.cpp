#include <gmock/gmock.h>

#include <numeric>

#include "support/simulation.h"

namespace nvlsim::test {
namespace {

using enum WirePart;

WireUse use_of(const Result& result, std::string_view id = "gpu0.link0") {
  const WireUse use = port(result, id).wire_use.value();
  EXPECT_NEAR(std::accumulate(use.parts.begin(), use.parts.end(), 0.0), use.wire, 1e-9);
  return use;
}

TEST(WireUse, OfAFullStreamIsWhatFramingAndCodingLeave) {
  struct Case {
    const char* generation;
    double wire_gbytes_per_s;
    double code_rate;
  };
  for (const auto [generation, wire, code_rate] :
       {Case{"link.generation=2", 8 * 25.78125 / 8, 1}, Case{"link.generation=4", 2 * 106.25 / 8, 8.0 / 9},
        Case{"link.generation=5", 2 * 212.5 / 8, 5120.0 / 5440}}) {
    const Result result = run_stream({"pair", {generation}}, 200 * kMicrosecond, 64);
    const WireUse use = use_of(result);
    EXPECT_DOUBLE_EQ(use.wire, wire);
    EXPECT_NEAR(use.share(Payload), code_rate * 4 / 5, 0.005);
    EXPECT_NEAR(use.share(Headers), code_rate / 5, 0.002);
    EXPECT_NEAR(use.share(Coding), 1 - code_rate, 0.001);
    EXPECT_LT(use.share(Idle), 0.005);
    EXPECT_DOUBLE_EQ(use_of(result, "gpu1.link0").share(Idle), 1);
  }
}

TEST(WireUse, OfReadsIsOneRequestFlitForEachAnswer) {
  const Result result = run_traffic({"pair"}, {.pattern = "stream", .payload_bytes = 128, .read_share = 1});
  const WireUse asking = use_of(result);
  const WireUse answering = use_of(result, "gpu1.link0");
  EXPECT_EQ(asking[Payload] + asking[Headers], 0);
  EXPECT_NEAR(answering[Payload] / asking[RequestsAndResponses], 8, 0.01);
}

TEST(WireUse, OfPcieIsItsPacketsAndItsLineCode) {
  const Result result = run_stream({"pcie-gen4"}, 100 * kMicrosecond);
  const WireUse use = gpu_wire_use(result).mean;
  EXPECT_DOUBLE_EQ(use.wire, 32);
  EXPECT_NEAR(use[Coding] / (use[Payload] + use[Headers]), 2.0 / 128, 1e-6);
  EXPECT_GT(use.sending_share(), 0.97);
}

TEST(WireUse, CountsLanesOffFromTheirFaultOn) {
  const Result result = run_traffic({"pair", {}, fault("lane_down", "gpu0.link0.tx.lane0", "at = '1s'")},
                                    {.pattern = "idle", .duration = 4 * kSecond});
  EXPECT_NEAR(use_of(result).share(LanesOff), 0.5 * 3 / 4, 0.001);
}

TEST(WireUse, IsAlikeAtThePacketAndFlowLevels) {
  const Collective exchange{.kind = CollectiveKind::SendRecv, .bytes = 8 << 20};
  const std::vector<std::pair<Rig, WirePart>> cases{{{"pair"}, RequestsAndResponses},
                                                    {{"pair", {"link.replay.depth_flits=64"}}, ReplayStall},
                                                    {{"pair", {"link.credits.data_flits=64"}}, CreditStall},
                                                    {{"pair", {}, ber_fault("gpu0.link0", 2e-6)}, Replay}};
  for (auto [rig, planted] : cases) {
    const WireUse packets = use_of(run_collective(rig, exchange));
    rig.fidelity = Fidelity::Flow;
    const WireUse flows = use_of(run_collective(rig, exchange));
    EXPECT_GT(std::min(packets.share(planted), flows.share(planted)),
              planted == RequestsAndResponses ? 0 : 0.05);
    for (std::size_t part = 0; part < kWireParts.size(); ++part) {
      EXPECT_NEAR(flows.parts[part] / flows.wire, packets.parts[part] / packets.wire, 0.05)
          << kWireParts[part].key << " with " << kWireParts[index(planted)].key;
    }
  }
}

TEST(WireUse, SetsTheFlagsOfLlAndLl128Apart) {
  for (const auto& [protocol, data_share] : {std::pair("simple", 1.0), {"ll", 0.5}, {"ll128", 120.0 / 128}}) {
    Result result{.collectives = {{"all_reduce", 1 << 20, 8, "ring", protocol, 0, kMicrosecond}},
                  .ports = {{.wire_use = WireUse{20, {16}}}}};
    set_flags_apart(result);
    EXPECT_NEAR((*result.ports[0].wire_use)[Payload], 16 * data_share, 1e-9);
    EXPECT_NEAR((*result.ports[0].wire_use)[Flags], 16 * (1 - data_share), 1e-9);
  }
}

}  // namespace
}  // namespace nvlsim::test
