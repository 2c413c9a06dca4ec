// Large switches, routing, the user's flows and jobs, and --why, held to theory and to planted causes.
#include <fmt/core.h>

#include <cmath>

#include "support/json_run.h"

namespace nvlsim::test {
namespace {

using testing::AllOf;
using testing::AnyOf;
using testing::Contains;
using testing::HasSubstr;
using testing::Not;

class RackDesign : public JsonRun {
 protected:
  RackDesign() {
    folder.write("torus.toml", R"(devices = { gpus = 16, switches = 16 }
wire = [{ from = "gpu0", to = "switch0", links = 4, repeat = 16 }, { from = "switch*", torus = [4, 4] }])");
    folder.write("mesh.toml",
                 "devices = { gpus = 9, forwarding = true }\nwire = [{ from = 'gpu*', mesh = '3x3' }]");
    folder.write("tree.toml", R"(devices = { gpus = 16, switches = 6 }
wire = [{ from = "gpu0-3", to = "switch0", repeat = 4 }, { from = "switch0-3", to = "switch4-5" }])");
  }

  double accepted(const std::string& arguments) const {
    return run("traffic " + arguments).at("traffic").at("accepted_load");
  }
};

TEST_F(RackDesign, OneTierTakesHundredsOfGpus) {
  for (const int gpus : {144, 256}) {
    EXPECT_TRUE(is_intact(run(fmt::format(
        "bench alltoall -b 256K --fidelity packet --system crossbar --set topology.gpus={}", gpus))));
  }
  // Karol, Hluchyj and Morgan's 2 - sqrt(2), in a slotted switch.
  EXPECT_NEAR(accepted("uniform --load 1 --duration 20us --system crossbar --set topology.gpus=256 --set "
                       "switch.queueing=fifo "
                       "--set switch.arbitration_interval=10.88ns"),
              0.59, 0.01);
  EXPECT_NEAR(accepted("uniform --load 0.5 --duration 4us --system crossbar --set topology.gpus=512"), 0.5,
              0.01);
  EXPECT_THAT(refusal_of("topo --system crossbar --set topology.gpus=513"), HasSubstr("512"));
}

TEST_F(RackDesign, UniformTrafficSaturatesAtTheBoundFromChannelLoad) {
  // A packet crosses 32/15 of the torus's trunks, of which there are as many as the GPUs have links.
  const double torus_bound = 15.0 / 32;
  // 12 of 15 packets leave their leaf, by half as many links as came in.
  const double tree_bound = 0.5 * 15 / 12;
  for (const std::string routing : {"auto", "shortest", "adaptive"}) {
    const std::string uniform = "uniform --load 1 --duration 100us --set fabric.routing=" + routing;
    EXPECT_NEAR(accepted(uniform + " --system torus.toml") / torus_bound, 1, 0.1) << routing;
    EXPECT_NEAR(accepted(uniform + " --system tree.toml") / tree_bound, 1, 0.1) << routing;
  }
  folder.write("gpus.toml",
               "devices = { gpus = 16, forwarding = true }\nwire = [{ from = 'gpu*', torus = '4x4' }]");
  EXPECT_NEAR(accepted("uniform --load 1 --duration 100us --system gpus.toml") / torus_bound, 1, 0.1);
  EXPECT_LT(accepted("uniform --load 1 --duration 100us --system torus.toml --set fabric.routing=up_down"),
            0.8 * torus_bound);
}

TEST_F(RackDesign, TheDefaultTakesShortestPathsOnlyWhereUpDownWouldNot) {
  for (const auto& [system, routing] :
       {std::pair("torus.toml", "shortest"), {"tree.toml", "up_down"}, {"dgx2", "up_down"}})
    EXPECT_EQ(run(fmt::format("traffic idle --system {}", system)).at("parameters").at("fabric.routing"),
              routing);
  EXPECT_TRUE(is_intact(run("bench alltoall -b 16K --system torus.toml --fidelity bit")));
}

TEST_F(RackDesign, SwitchesCopyAndAddOnlyWhereTheirCopiesFormATree) {
  folder.write("triangle.toml", R"(devices = { gpus = 3, switches = 3 }
wire = [{ from = "gpu*", to = "switch*", planes = 3 }, { from = "switch*", torus = [3] }])");
  folder.write("chain.toml", R"(devices = { gpus = 4, switches = 4 }
wire = [{ from = "gpu*", to = "switch*", planes = 4 }, { from = "switch*", mesh = [4] }])");
  const std::string sum = "bench all_reduce -b 16K --set link.generation=4 --fidelity bit --system ";
  for (const std::string system : {"chain.toml", "tree.toml", "dgx2 --set switch.sharp.groups=1"})
    EXPECT_TRUE(is_intact(run(sum + system + " --algorithm nvls"))) << system;
  for (const std::string system : {"triangle.toml", "torus.toml"}) {
    EXPECT_THAT(refusal_of(sum + system + " --algorithm nvls"), HasSubstr("wired as a tree")) << system;
    EXPECT_TRUE(is_intact(run(sum + system))) << system;
  }
}

TEST_F(RackDesign, AdaptiveRoutingGoesRoundASlowTrunk) {
  folder.write("across.csv", "source,target,load\n0,4,0.6\n1,5,0.6\n");
  const std::string flows =
      "across.csv --duration 100us --system tree.toml --fault 'kind=rate_limit target=switch0.port4 gbps=30' "
      "--set fabric.routing=";
  EXPECT_NEAR(accepted(flows + "shortest"), 0.5, 0.03);
  EXPECT_NEAR(accepted(flows + "adaptive"), 0.6, 0.02);
}

TEST_F(RackDesign, GpusForwardAtEveryLevel) {
  folder.write("corner.csv", "op,size,ranks\nsend,8M,0 8\n");
  const std::string job = "run corner.csv --system mesh.toml --set nccl.kernel_limits=false --fidelity ";
  const Json packets = run(job + "packet");
  EXPECT_TRUE(is_intact(packets));
  for (const std::string level : {"packet", "sampled", "flow"}) {
    const Json result = run(job + level);
    EXPECT_NEAR(result.value("sim_time_us", 0.0) / packets.value("sim_time_us", 0.0), 1, 0.05) << level;
    double hop_bytes = 0;
    for (const Json& each : result.at("ports")) hop_bytes += each.at("truth").value("data_tx_bytes", 0.0);
    EXPECT_NEAR(hop_bytes / (8 << 20), 4, 0.001) << level;
  }
  EXPECT_EQ(run("bench all_reduce -b 90K --system mesh.toml --fidelity bit")
                .at("collectives")
                .at(0)
                .at("wrong_bytes"),
            0);
  const std::string fault = " --fault 'kind=link_down target=gpu4.link0 at=20us'";
  EXPECT_EQ(run(job + "packet" + fault).at("status"), "failed");
  EXPECT_TRUE(is_intact(run(job + "packet --set fabric.on_link_failure=reroute" + fault)));
}

/// Pollaczek and Khinchine's mean wait, for one link that sends 25 bytes in a nanosecond.
TEST_F(RackDesign, AFlowWaitsAsInASingleServerQueue) {
  for (const auto& [payload, first_ns, second_ns] :
       {std::tuple("256", 10.88, 10.88), {"32 256", 1.92, 10.88}}) {
    const auto latency_ns = [&, payload = payload](double load) {
      folder.write("one.csv", fmt::format("source,target,load,payload\n0,1,{},{}\n", load, payload));
      return run("traffic one.csv --duration 4ms --system pair")
          .at("flows")
          .at(0)
          .at("latency_ns")
          .value("mean", 0.0);
    };
    const auto wait_ns = [&, first = first_ns, second = second_ns](double load) {
      return load / (1 - load) * (first * first + second * second) / (first + second) / 2;
    };
    EXPECT_NEAR((latency_ns(0.8) - latency_ns(0.02)) / (wait_ns(0.8) - wait_ns(0.02)), 1, 0.05) << payload;
  }
}

TEST_F(RackDesign, IntervalsCoverTheLongRunAsOftenAsTheyClaim) {
  constexpr int kSeeds = 100;
  folder.write("one.csv", "source,target,load\n0,1,0.7\n");
  const double long_run_ns =
      run("traffic one.csv --duration 30ms --system pair").at("flows").at(0).at("latency_ns").at("mean");
  int latencies = 0;
  int rates = 0;
  const auto covers = [](const Json& bounds, double value) {
    return bounds.at(0) <= value && value <= bounds.at(1) ? 1 : 0;
  };
  for (int seed = 2; seed < 2 + kSeeds; ++seed) {
    const Json flow = run(fmt::format("traffic one.csv --system pair --seed {}", seed)).at("flows").at(0);
    latencies += covers(flow.at("mean_latency_interval_ns"), long_run_ns);
    rates += covers(flow.at("GBps_interval"), 0.7 * 25 * 16 / 17);
  }
  RecordProperty("covered", fmt::format("{} and {}", latencies, rates));
  // Three standard deviations below 95.
  EXPECT_GE(latencies, 89);
  EXPECT_GE(rates, 89);
}

TEST_F(RackDesign, ARunThatIsTooShortOrSaturatedSaysSo) {
  const Json brief = run("traffic uniform --load 1 --duration 4us --system tree.toml");
  EXPECT_FALSE(brief.at("traffic").at("steady_state").at("settled"));
  EXPECT_THAT(brief.at("notes").get<std::vector<std::string>>(), Contains(HasSubstr("too short")));
  const Json full = run("traffic uniform --load 1 --system tree.toml");
  EXPECT_TRUE(full.at("traffic").at("steady_state").at("settled"));
  EXPECT_THAT(full.at("notes").get<std::vector<std::string>>(), Contains(HasSubstr("saturated")));
  const Json light = run("traffic uniform --load 0.4 --system tree.toml").at("traffic").at("steady_state");
  EXPECT_TRUE(light.at("settled"));
  EXPECT_FALSE(light.at("saturated"));
}

TEST_F(RackDesign, FlowsKeepTheirSizesBurstsAndTimes) {
  folder.write(
      "mine.csv",
      "\xEF\xBB\xBFMy flows\r\nTarget;Source;Load;Payload;Burst;Start;End;Owner\r\nGPU1;gpu0;0,3;64:3 256 "
      "B;;;;a\r\n"
      "# none\r\n3;2;30%;;64;;;b\r\n5;4;0,5;;;100us;200us;c\r\n");
  const Json flows = run("traffic mine.csv --system crossbar --duration 2ms").at("flows");
  ASSERT_EQ(flows.size(), 3);
  EXPECT_NEAR(flows[0].value("GBps", 0.0), 0.3 * 25 * 112 / 128, 0.1);
  EXPECT_GT(flows[1].at("latency_ns").value("p99", 0.0),
            flows[0].at("latency_ns").value("p99", 0.0) + 64 * 10.88);
  EXPECT_NEAR(flows[2].value("packets", 0.0), 0.5 * 100'000 / 10.88, 250);
  EXPECT_NEAR(flows[2].value("GBps", 0.0), 0.5 * 25 * 16 / 17, 0.6);
  for (const auto& [row, complaint] : {std::pair("0,0,1", "itself"),
                                       {"0,8,1", "target"},
                                       {"0,1,30", "load"},
                                       {"0,1,1,1K", "link.max_payload_bytes"},
                                       {"0,1,1,,5", "unit"}}) {
    folder.write("bad.csv", fmt::format("source,target,load,payload,start\n{}\n", row));
    EXPECT_THAT(refusal_of("traffic bad.csv --system crossbar"),
                AllOf(HasSubstr("bad.csv: line 2"), HasSubstr(complaint)));
  }
}

TEST_F(RackDesign, JobsShareAFabricAndEachHasItsSlowdown) {
  folder.write("swap.csv", "op,size\nsendrecv,2M\n");
  const std::string system = " --system tree.toml --set nccl.kernel_limits=false --set nccl.launch_time=1us";
  // Four of them share their leaves' two trunks, and the last stays within its leaf.
  const Json jobs =
      run("run swap.csv@0,4 swap.csv@1,5 swap.csv@2,6 swap.csv@3,7 swap.csv@8-9" + system).at("jobs");
  ASSERT_EQ(jobs.size(), 5);
  EXPECT_NEAR(jobs[0].value("slowdown", 0.0), 2, 0.15);
  EXPECT_NEAR(jobs[4].value("slowdown", 0.0), 1, 0.001);
  EXPECT_THAT(refusal_of("run swap.csv@0-3 swap.csv@3-4" + system), HasSubstr("gpu3 is taken"));
  EXPECT_THAT(refusal_of("run swap.csv@0-3 swap.csv" + system), HasSubstr("TRACE@GPUS"));
}

TEST_F(RackDesign, BenchPrintsTheRanking) {
  EXPECT_THAT(nvlsim("bench all_reduce -b 1K --why").output, HasSubstr("# Why, by the speedup"));
}

struct PlantedCause {
  std::string name;
  std::string arguments;
  std::string lifted;
  std::string finding;  // that the counts alone may give
};

class Why : public RackDesign, public testing::WithParamInterface<PlantedCause> {};

TEST_P(Why, RanksThePlantedCauseFirstAndTheCountsNameNoOther) {
  ASSERT_EQ(nvlsim("trace generate inference --layers 2 --experts 8 --expert-skew 3 --ep 8 --dp 8 --tp 1 "
                   "--tokens 32 --out hot")
                .status,
            0);
  const Json result = run(GetParam().arguments + " --why --out why.json");
  EXPECT_EQ(result.at("why").at(0).at("lifted"), GetParam().lifted) << result.at("why");
  EXPECT_THAT(nvlsim("report why.json").output, HasSubstr("gains most by " + GetParam().lifted));

  Json counts_alone = Json::parse(file("why.json"));
  counts_alone.erase("why");
  folder.write("counts.json", counts_alone.dump());
  const std::string finding = nvlsim("report counts.json").output;
  EXPECT_THAT(finding, AnyOf(HasSubstr(GetParam().finding), Not(HasSubstr("limited"))));
}

const std::string& ring() {
  static const std::string job =
      "bench all_reduce -b 4M --algorithm ring --protocol simple --system crossbar --set topology.gpus=4 ";
  return job;
}

INSTANTIATE_TEST_SUITE_P(
    Planted, Why,
    testing::Values(
        PlantedCause{"TrunksBehindCreditStalls", "bench alltoall -b 2M --system tree.toml", "trunks",
                     "the wire: switch"},
        PlantedCause{"AHotExpert", "run hot --system crossbar", "gpu_links", "prove no cause"},
        PlantedCause{
            "ReplaysBesideRetrains",
            ring() +
                "--set link.training.recovery_time=10us --fault 'kind=ber target=gpu2.link0.rx ber=9e-5'",
            "fault ber gpu2.link0.rx", "A noisy link limited"},
        PlantedCause{"Credits", ring() + "--set link.credits.data_flits=128", "credits", "too few credits"},
        PlantedCause{"ReplayDepth", ring() + "--set link.replay.depth_flits=96", "replay_depth",
                     "small replay buffer"},
        PlantedCause{"Fifos",
                     "traffic uniform --load 1 --duration 40us --system crossbar --set switch.queueing=fifo",
                     "arbiter", "head-of-line"},
        PlantedCause{"Latency", "bench all_reduce -b 4K --set link.latency=5us", "latency", "prove no cause"},
        PlantedCause{"Kernels", ring() + "--set nccl.channel_GBps=0.3", "kernels", "prove no cause"},
        PlantedCause{"ANarrowLinkBesideAHarmlessFault",
                     ring() + "--fault 'kind=ber target=gpu0.link0 ber=1e-9' --fault 'kind=lane_down "
                              "target=gpu1.link0.rx.lane2 at=boot'",
                     "fault lane_down gpu1.link0.rx.lane2", "A narrowed link limited"},
        PlantedCause{"TheWire", ring(), "gpu_links", "limited by the wire"}),
    [](const testing::TestParamInfo<PlantedCause>& each) { return each.param.name; });

}  // namespace
}  // namespace nvlsim::test
