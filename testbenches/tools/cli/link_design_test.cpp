// Framing, retry and the channel as data, held to public tables, to theory and to a measurement.
#include <fmt/core.h>

#include <cmath>

#include "nvlsim/base/core/text.h"
#include "support/json_run.h"

namespace nvlsim::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

std::string sets(std::string_view settings) {
  std::string arguments;
  for (const std::string_view setting : words_of(settings, " "))
    arguments += fmt::format(" --set {}", setting);
  return arguments;
}

class LinkDesign : public JsonRun {
 protected:
  /// With equal writes both ways, over lanes whose data rate is 100 GB/s.
  double payload_percent(const std::string& settings, int bytes) const {
    const Json use =
        run(fmt::format("traffic permutation --load 1 --payload {} --duration 60us --system pair{}", bytes,
                        sets("link.generation=5 link.lanes=4 " + settings)))
            .at("wire_use_GBps");
    EXPECT_LT(use.value("idle", 0.0), 2) << settings;
    return 100 * use.value("payload", 0.0) /
           (use.value("payload", 0.0) + use.value("headers", 0.0) + use.value("requests_and_responses", 0.0) +
            use.value("framing", 0.0));
  }

  double stream_load(const std::string& settings, double ber) const {
    const Json result =
        run(fmt::format("traffic stream --load 1 --duration 1500us --system pair{}{}", sets(settings),
                        ber > 0 ? fmt::format(" --fault 'kind=ber target=gpu0.link0.tx ber={}'", ber) : ""));
    EXPECT_TRUE(is_intact(result)) << settings;
    return result.at("traffic").at("accepted_load");
  }

  std::string two_racks(const std::string& trunk_keys) const {
    return folder
        .write("racks.toml", R"(link.generation = 5
devices = { gpus = 4, switches = 2, nodes = 2 }
[[wire]]
from = "gpu0-1"
to = "switch0"
repeat = 2
[[wire]]
from = "switch0"
to = "switch1"
links = 2
)" + trunk_keys)
        .string();
  }
};

TEST_F(LinkDesign, PayloadEfficiencyIsThatOfThePublicDescriptions) {
  const std::string one_write = "link.protocol=ethernet link.frame.data_packets=1 link.frame.overhead_bytes=";
  for (const auto& [settings, percents] : std::map<std::string, std::array<double, 3>>{
           {"link.protocol=ualink", {81.8, 89.2, 93.5}},
           {"link.protocol=ualink link.header_bytes=16 link.response_bytes=8", {70.7, 82.2, 89.5}},
           {one_write + "30", {54.2, 70.3, 82.6}},
           {one_write + "48", {47.1, 64.0, 78.0}},
           {one_write + "54", {45.1, 62.1, 76.6}},
           {one_write + "78", {38.6, 55.7, 71.5}}}) {
    for (int n = 0; n < 3; ++n) EXPECT_NEAR(payload_percent(settings, 64 << n), percents[n], 1) << settings;
  }
  EXPECT_NEAR(payload_percent("link.protocol=ethernet", 256), 88.3, 1);
  for (const auto& [overhead, percent] : {std::pair(48, 90.3), {54, 90.2}, {78, 89.6}}) {
    EXPECT_NEAR(
        payload_percent(
            fmt::format("link.protocol=ethernet link.frame.max_bytes=4096 link.frame.overhead_bytes={}",
                        overhead),
            256),
        percent, 1);
  }
  EXPECT_NEAR(payload_percent("link.max_payload_bytes=4096", 4096), 100 * 4096.0 / (4096 + 16), 0.1);
  EXPECT_NEAR(payload_percent("link.flit_bytes=64", 128), 100 * 128.0 / 192, 0.1);
}

/// A peer write's size, data bytes and all its bytes, as nvprof counted them for Y. Zhang (UC Riverside), in
/// github.com/yichez16/nvlinkDataCollection.
TEST_F(LinkDesign, AWriteIsCutAsMeasured) {
  constexpr auto kRows = std::to_array<std::array<int, 3>>({
      {8, 32, 64},     {16, 32, 64},    {24, 32, 64},    {32, 32, 48},    {40, 64, 96},    {48, 64, 96},
      {56, 64, 96},    {64, 64, 80},    {72, 96, 128},   {80, 96, 128},   {88, 96, 128},   {96, 96, 112},
      {104, 128, 160}, {120, 128, 160}, {128, 128, 144}, {136, 160, 208}, {144, 160, 208}, {152, 160, 208},
      {160, 160, 192}, {168, 192, 240}, {176, 192, 240}, {184, 192, 240}, {192, 192, 224}, {200, 224, 272},
      {208, 224, 272}, {216, 224, 272}, {224, 224, 256}, {232, 256, 304}, {240, 256, 304}, {248, 256, 304},
      {256, 256, 272}, {264, 288, 336}, {272, 288, 336}, {280, 288, 336}, {288, 288, 320}, {296, 320, 368},
      {304, 320, 368}, {312, 320, 368}, {320, 320, 352}, {384, 384, 416}, {448, 448, 496}, {512, 512, 544},
      {576, 576, 624}, {640, 640, 688}, {704, 704, 768}, {832, 832, 896}, {896, 896, 960},
  });
  static_assert(kRows.size() == 47);
  for (const auto& [bytes, data_bytes, raw_bytes] : kRows) {
    const Json result =
        run(fmt::format("bench p2p --test write -b {} --system pair --set link.generation=2", bytes));
    EXPECT_EQ(truth(result, "gpu0.link0", "data_tx_bytes"), data_bytes) << bytes;
    EXPECT_EQ(truth(result, "gpu0.link0", "raw_tx_bytes"), raw_bytes) << bytes;
  }
}

/// Without a code, the chance of a loss is known exactly. The cable is so long that its flight is the wait.
TEST_F(LinkDesign, GoodputFollowsTheRetryFormulas) {
  constexpr double kBytesPerNs = 25;
  constexpr double kRoundTripNs = 4000;
  constexpr double kTimeoutNs = 9000;
  constexpr double kBer = 4e-7;
  for (const auto& [protocol, unit_bytes] : {std::pair("nvlink", 272), {"ualink", 640}, {"ethernet", 846}}) {
    const std::string link = fmt::format(
        "link.protocol={} link.fec.code=none link.latency=2us link.replay.timeout=9us ", protocol);
    const double sound = stream_load(link, 0);
    const double loss = 1 - std::pow(1 - kBer, 8 * unit_bytes);
    const auto go_back_n = [&](double wait_ns) {
      return (1 - loss) / (1 + (wait_ns * kBytesPerNs / unit_bytes - 1) * loss);
    };
    for (const auto& [retry, share] : {std::pair("link.replay.trigger=nack", go_back_n(kRoundTripNs)),
                                       {"link.replay.trigger=timeout", go_back_n(kTimeoutNs)},
                                       {"link.replay.scheme=selective", 1 - loss}})
      EXPECT_NEAR(stream_load(link + retry, kBer) / sound / share, 1, 0.05) << protocol << ' ' << retry;
  }
}

TEST_F(LinkDesign, TheOpenProtocolsTakeFaultsAndAreSampledAsTheyRun) {
  for (const std::string pod : {"ualink-pod", "ethernet-pod"}) {
    const std::string job = "bench all_reduce -b 4M --set topology.gpus=4 --system " + pod;
    for (const std::string fault :
         {"ber target=gpu0.link0 ber=1.2e-3", "lane_down target=gpu1.link2.rx.lane1 at=10us",
          "bit_flip target=gpu0.link1.tx packet=9 bits=3", "lost_acks target=gpu2.link0 at=12us duration=1us",
          "link_down target=gpu3.link4 at=12us' --set 'fabric.on_link_failure=reroute"})
      EXPECT_TRUE(is_intact(run(fmt::format("{} --fault 'kind={}'", job, fault)))) << pod << ' ' << fault;
    EXPECT_EQ(run(job + " --fault 'kind=link_down target=gpu3.link4 at=12us'").at("status"), "failed");

    const std::string large =
        "bench all_reduce -b 32M --set topology.gpus=4 --system " + pod + " --fidelity ";
    const Json packets = run(large + "packet");
    const Json sampled = run(large + "sampled");
    EXPECT_NEAR(sampled.value("sim_time_us", 0.0) / packets.value("sim_time_us", 0.0), 1, 0.05) << pod;
    EXPECT_EQ(truth(sampled, "gpu0.link0", "data_tx_bytes"), truth(packets, "gpu0.link0", "data_tx_bytes"))
        << pod;
    EXPECT_NEAR(
        truth(sampled, "gpu0.link0", "framing_tx_bytes") / truth(packets, "gpu0.link0", "framing_tx_bytes"),
        1, 0.2)
        << pod;
  }
}

TEST_F(LinkDesign, TheOpenProtocolsShowNoNvidiaCounters) {
  const Json result = run("bench all_reduce -b 64K --system ualink-pod --out pod.json");
  EXPECT_TRUE(port(result, "gpu0.link0").at("counters").empty());
  for (const std::string view :
       {"smi pod.json nvlink -e", "counters export pod.json", "counters check pod.json"})
    EXPECT_THAT(refusal_of(view), HasSubstr("no NVIDIA counters")) << view;
  EXPECT_EQ(nvlsim("report pod.json --html pod.html").status, 0);
}

TEST_F(LinkDesign, TheChannelGivesLatencyMarginErrorsAndEnergy) {
  const auto run_with = [&](const std::string& settings) {
    return run("traffic stream --load 0.1 --duration 20us --system pair" +
               sets("link.generation=5 " + settings));
  };
  const auto channel = [&](const std::string& settings, const std::string& figure) {
    return run_with(settings).at("channels").at(0).value(figure, 0.0);
  };
  const auto latency_ns = [&](const std::string& settings) {
    return run_with(settings).at("traffic").at("latency_ns").value("mean", 0.0);
  };
  EXPECT_NEAR(latency_ns("link.length_m=3") - latency_ns(""), 2 * 4.6, 0.5);
  EXPECT_NEAR(latency_ns("link.medium=optical link.length_m=120") -
                  latency_ns("link.medium=optical link.length_m=20"),
              496, 1);
  EXPECT_NEAR(channel("link.length_m=4", "margin_dB"), 8.2 - 0.04 * 15 - 2 * 3, 1e-9);
  EXPECT_NEAR(channel("link.length_m=4 link.lane_rate_gbps=425", "loss_dB"), 13 * std::sqrt(2), 1e-9);
  EXPECT_EQ(channel("link.length_m=8 link.retimers=1", "margin_dB"), channel("link.length_m=4", "margin_dB"));
  EXPECT_NEAR(channel("link.length_m=8 link.retimers=1", "ber") / channel("link.length_m=4", "ber"), 2, 1e-6);

  const Json far = run_with("link.length_m=4.8");
  // The link is up a little before the traffic, and the counts are read a little after.
  const double bits = 2 * 212.5e3 * (far.value("sim_time_us", 0.0) + 4);
  EXPECT_NEAR(truth(far, "gpu1.link0", "bit_errors") / bits / 2.4e-4, 1, 0.1);
  EXPECT_EQ(run_with("link.length_m=3").at("status"), "completed");
  EXPECT_EQ(run_with("link.length_m=4 link.lane_rate_gbps=425").at("status"), "failed");

  // Both directions are on all the time, each with 425 Gb/s at 4 pJ a bit, and half a pJ for the code.
  const Json near = run_with("");
  EXPECT_NEAR(
      near.at("cost").value("energy_J", 0.0) / (2 * 425e9 * near.value("sim_time_us", 0.0) * 1e-6 * 4.5e-12),
      1, 1e-6);
}

TEST_F(LinkDesign, AWireHasKeysOfItsOwn) {
  const std::string job = "bench alltoall -b 1M --out racks.json --system ";
  const Json plain = run(job + two_racks(""));
  const Json mixed = run(
      job +
      two_racks("link = { medium = 'optical', length_m = 100, lanes = 1, replay.scheme = 'selective' }") +
      " --fault 'kind=ber target=gpu0.link0 ber=1.4e-3' --fault 'kind=ber target=switch0.port2 ber=1.3e-3'");
  EXPECT_TRUE(is_intact(mixed));
  EXPECT_EQ(port(mixed, "gpu0.link0").at("active_lanes"), 2);
  EXPECT_EQ(port(mixed, "switch0.port2").at("active_lanes"), 1);
  EXPECT_GT(truth(mixed, "switch0.port2", "plr_retries"), 0);
  EXPECT_EQ(mixed.at("channels").at(0).at("ber"), 2e-13);
  EXPECT_GT(mixed.at("channels").at(1).at("ber"), 1e-8);
  EXPECT_EQ(mixed.at("cost").at("sram_bytes").at("gpu"), plain.at("cost").at("sram_bytes").at("gpu"));
  EXPECT_GT(mixed.at("cost").at("sram_bytes").at("switch"), plain.at("cost").at("sram_bytes").at("switch"));
  EXPECT_EQ(nvlsim("counters export racks.json").status, 0);
  EXPECT_THAT(refusal_of(job + two_racks("link.lanes = 1") +
                         " --fault 'kind=lane_down target=switch0.port2.rx.lane1'"),
              HasSubstr("lanes 0 to 0"));
  EXPECT_THAT(refusal_of(job + two_racks("link.max_payload_bytes = 512")),
              AllOf(HasSubstr("racks.toml:11"), HasSubstr("every link")));
  EXPECT_EQ(
      run("topo --system " + two_racks("link.lanes = 1")).at("bandwidth").at("nvlink").at("bisection_GBps"),
      100);
}

TEST_F(LinkDesign, GpuAndSwitchBuffersAreSizedApart) {
  const std::string stream = "traffic stream --load 0.5 --duration 3us --system crossbar --set ";
  const Json small_switch = run(stream + "switch.credits.data_flits=32");
  EXPECT_GT(truth(small_switch, "gpu0.link0", "credit_stall_ps"), 1e6);
  EXPECT_EQ(truth(small_switch, "switch0.port1", "credit_stall_ps"), 0);
  EXPECT_GT(truth(run(stream + "gpu.credits.data_flits=32"), "switch0.port1", "credit_stall_ps"), 1e6);
  const Json sized =
      run("traffic idle --system crossbar" + sets("link.credits.headers=10 gpu.credits.data_flits=100 "
                                                  "link.replay.depth_flits=500 gpu.output_buffer_flits=40"));
  EXPECT_EQ(sized.at("cost").at("sram_bytes").at("gpu"), 16 * (500 + 4 * (10 + 100 + 40)));
  EXPECT_TRUE(sized.at("cost").at("pJ_per_payload_bit").is_null());
}

TEST_F(LinkDesign, LongPacketsRunCollectivesAtBothLevels) {
  const std::string job = "bench all_reduce -b 16M --algorithm nvls --system hgx-h100" +
                          sets("link.max_payload_bytes=4096 gpu.kernel_packet_bytes=4096") + " --fidelity ";
  const Json packets = run(job + "packet");
  const Json sampled = run(job + "sampled");
  EXPECT_TRUE(is_intact(packets));
  EXPECT_NEAR(sampled.value("sim_time_us", 0.0) / packets.value("sim_time_us", 0.0), 1, 0.05);
  EXPECT_EQ(truth(sampled, "gpu0.link3", "data_tx_bytes"), truth(packets, "gpu0.link3", "data_tx_bytes"));
}

TEST_F(LinkDesign, AnImpossibleCombinationIsRefusedWithItsKeys) {
  for (const std::string clash :
       {"link.packing=flit link.replay.unit=frame", "link.flit_bytes=8 link.flit_overhead_bytes=8",
        "link.max_payload_bytes=4096 link.replay.depth_flits=200",
        "link.max_payload_bytes=1024 link.credits.data_flits=32",
        "link.max_payload_bytes=64 gpu.copy_packet_bytes=128", "link.max_payload_bytes=32 link.pad_bytes=64",
        "link.medium=optical link.retimers=1", "link.replay.unit=codeword link.fec.code=ecc89"}) {
    const std::string message = refusal_of("bench p2p -b 1K --system pair" + sets(clash));
    for (const std::string_view setting : words_of(clash, " "))
      EXPECT_THAT(message, HasSubstr(std::string(setting.substr(0, setting.find('=')))));
  }
  EXPECT_THAT(refusal_of("bench p2p -b 1K --system ethernet-pod --set link.max_payload_bytes=1024"),
              AllOf(HasSubstr("link.frame.max_bytes"), HasSubstr("link.max_payload_bytes")));
  for (const std::string level : {"--fidelity bit", "--fidelity flow", "--rtl gpu0.link0"})
    EXPECT_THAT(refusal_of("bench p2p -b 1K --system pair --set link.flit_bytes=32 " + level),
                HasSubstr("link.flit_bytes"));
}

}  // namespace
}  // namespace nvlsim::test
