// The switch against queueing theory.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include "support/simulation.h"

namespace nvlsim::test {
namespace {

Result saturate_64_ports(std::vector<std::string> settings) {
  settings.emplace_back("topology.gpus=64");
  Result result = run_traffic({"crossbar", settings}, {.load = 1, .duration = 60 * kMicrosecond});
  EXPECT_TRUE(result.succeeded());
  const double fair_share = static_cast<double>(result.traffic.packets_delivered) / 64;
  for (int gpu = 0; gpu < 64; ++gpu) {
    EXPECT_NEAR(truth(result, fmt::format("gpu{}.link0", gpu)).packets_tx, fair_share, 0.1 * fair_share)
        << "gpu" << gpu;
  }
  return result;
}

TEST(Switch, FifoQueuesBlockAtTheHeadOfTheLine) {
  const Result result = saturate_64_ports({"switch.queueing=fifo"});
  EXPECT_NEAR(result.traffic.accepted_load, 0.59, 0.03);
  // An input that is not sending is waiting for a grant.
  EXPECT_NEAR(
      in_units(static_cast<Time>(truth(result, "switch0.port0").arbitration_stall_ps), result.sim_time), 0.41,
      0.04);
}

TEST(Switch, VirtualOutputQueuesDoNot) {
  EXPECT_GE(saturate_64_ports({"switch.iterations=4", "link.credits.data_flits=2048"}).traffic.accepted_load,
            0.95);
  EXPECT_GE(saturate_64_ports({}).traffic.accepted_load, 0.95);
}

TEST(Switch, OnePassOfPimInEachPacketTimeMatchesOneLessOneOverE) {
  const Result result =
      saturate_64_ports({"switch.arbiter=pim", "switch.iterations=1", "switch.arbitration_interval=10.88ns"});
  EXPECT_NEAR(result.traffic.accepted_load, 0.635, 0.015);
}

TEST(Switch, SpeedUpMakesUpForMostOfWhatFifoQueuesLose) {
  EXPECT_GE(saturate_64_ports({"switch.queueing=fifo", "switch.speedup=2"}).traffic.accepted_load, 0.85);
}

Time all_gather_time(const std::string& system, std::vector<std::string> settings,
                     Fidelity level = Fidelity::Packet) {
  settings.emplace_back("gpu.max_outstanding=8192");
  const Result result = run_collective({system, std::move(settings), "", level},
                                       {.kind = CollectiveKind::AllGather, .bytes = 24 << 20});
  return result.sim_time;
}

TEST(Switch, ResponsesDoNotStarveBetweenStreamsOfWritesEvenOnTrunks) {
  // Flows share links ideally.
  for (const char* system : {"hgx-a100", "dgx2"})
    EXPECT_NEAR(in_units(all_gather_time(system, {}), all_gather_time(system, {}, Fidelity::Flow)), 1, 0.01)
        << system;
}

TEST(Switch, WithoutSpeedUpTheArbiterDecides) {
  EXPECT_GT(in_units(all_gather_time("hgx-a100", {"switch.speedup=1"}),
                     all_gather_time("hgx-a100", {"switch.speedup=1", "switch.arbiter=oldest_first"})),
            1.005);
}

TEST(Switch, ALonePacketCutsThrough) {
  const Result result = run_traffic({"crossbar", {"gpu.latency=200ns"}}, {.pattern = "stream", .load = 0.01});
  // The GPU, two links and the switch; the packet's 17 flits and the one with its CRC are paid for once.
  EXPECT_NEAR(result.traffic.latency.value().mean_ns, 200 + 2 * 50 + 110 + 18 * 0.64, 4);
  const PortCounts& output = truth(result, "switch0.port1");
  EXPECT_EQ(output.latency_histogram[0], output.packets_tx);
}

TEST(Switch, IncastPushesBackEquallyOnEverySource) {
  const Result result =
      run_traffic({"crossbar"}, {.pattern = "incast", .load = 1, .duration = 100 * kMicrosecond});
  EXPECT_NEAR(result.traffic.accepted_load, 1.0 / 7, 0.002);
  for (int gpu = 2; gpu < 8; ++gpu) {
    const PortCounts& source = truth(result, fmt::format("gpu{}.link0", gpu));
    EXPECT_NEAR(source.packets_tx, truth(result, "gpu1.link0").packets_tx, 3);
    EXPECT_GT(source.credit_stall_ps, 80 * kMicrosecond);
  }
  EXPECT_GT(truth(result, "switch0.port0").latency_histogram[3], 0);
}

TEST(Switch, ABadPacketThatIsAlreadyOnItsWayIsStomped) {
  for (const Fidelity fidelity : {Fidelity::Packet, Fidelity::Bit}) {
    const Result result = run_stream(
        {"crossbar", {}, fault("bit_flip", "gpu0.link0.tx", "packet = 3\nbits = [1000]"), fidelity},
        2 * kMicrosecond);
    EXPECT_TRUE(result.succeeded());
    const PortCounts& next_hop = truth(result, "gpu1.link0");
    EXPECT_EQ(truth(result, "switch0.port0").crc_flit_errors, 1);
    EXPECT_EQ(next_hop.stomped_packets_rx, 1);
    EXPECT_EQ(next_hop.crc_flit_errors + truth(result, "switch0.port1").replays_tx, 0);
    EXPECT_EQ(next_hop.data_rx_bytes, truth(result, "gpu0.link0").data_tx_bytes);
    EXPECT_EQ(next_hop.data_rx_bytes, truth(result, "switch0.port1").data_tx_bytes);
    EXPECT_EQ(next_hop.raw_rx_bytes, truth(result, "gpu0.link0").raw_tx_bytes + 17 * 16);
  }
}

TEST(Switch, TheSmallestBuffersNeverDeadlock) {
  const std::vector<std::string> smallest{"link.credits.headers=1", "link.credits.data_flits=16",
                                          "link.replay.depth_flits=19", "switch.output_buffer_flits=18",
                                          "gpu.output_buffer_flits=18"};
  for (const char* system : {"crossbar", "dgx2", "gb200-nvl36x2"}) {
    for (const char* setting :
         {"switch.queueing=voq", "switch.queueing=fifo", "link.credits.sharing=shared"}) {
      std::vector<std::string> settings = smallest;
      settings.emplace_back(setting);
      const Time duration = std::string_view(system).starts_with("gb") ? 200 * kNanosecond : 4 * kMicrosecond;
      const Result result =
          run_traffic({system, settings}, {.load = 1, .duration = duration, .read_share = 0.5});
      EXPECT_TRUE(result.succeeded()) << system << ", " << setting;
      EXPECT_GT(total(result).credit_stall_ps, 0);
    }
  }
  EXPECT_TRUE(run_collective({"gb200-nvl36x2", smallest},
                             {.kind = CollectiveKind::AllReduce, .bytes = 72 << 10}, Algorithm::Nvls)
                  .succeeded());
}

TEST(Switch, EverySprayPolicyLoadsTheLinksEvenlyAndAdaptiveSparesANarrowOne) {
  const std::string narrow = fault("lane_down", "gpu0.link3.tx.lane0", "at = 'boot'");
  for (const std::string policy : {"hash", "round_robin", "adaptive"}) {
    const Result healthy = run_stream({"hgx-a100", {"gpu.spray=" + policy}}, 20 * kMicrosecond);
    EXPECT_NEAR(truth(healthy, "gpu0.link7").packets_tx,
                static_cast<double>(total(healthy, "gpu0.").packets_tx) / 12, 3)
        << policy;
    const double accepted =
        run_stream({"hgx-a100", {"gpu.spray=" + policy}, narrow}, 100 * kMicrosecond).traffic.accepted_load;
    EXPECT_NEAR(accepted, policy == "adaptive" ? 11.5 / 12 : 0.5, 0.02) << policy;
  }
}

}  // namespace
}  // namespace nvlsim::test
