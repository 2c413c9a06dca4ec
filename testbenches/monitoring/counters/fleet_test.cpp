// Racks, fleets, the user's own alerts and the stand-in programs, from the command line.
#include <fmt/core.h>

#include "support/json_run.h"

namespace nvlsim::test {
namespace {

using testing::HasSubstr;

class Fleet : public JsonRun {
 protected:
  void simulate_to(const std::string& name, const std::string& arguments) const {
    const ProgramExit exit = nvlsim(fmt::format("{} --out {}", arguments, name));
    ASSERT_LE(exit.status, 1) << exit.errors;
  }
  /// A file for each of an NVL72's trays.
  void save_hosts(const std::string& faults) const {
    simulate_to("rack.json", "traffic idle --system gb200-nvl72 --duration 60s " + faults);
    ASSERT_EQ(shell("mkdir rack; for n in {0..17}; do nvlsim smi rack.json --node $n nvlink -s -R -e "
                    ">rack/tray$n.txt || exit; done")
                  .status,
              0);
  }
  ProgramExit check_node(const std::string& result, int gpus, const std::string& more = "") const {
    return shell(fmt::format("PATH={}:$PATH NVLSIM_RESULT={} {} {} {} 18", NVLSIM_STAND_INS, result, more,
                             project_path("testbenches/monitoring/counters/node_health.sh").string(), gpus));
  }
};

TEST_F(Fleet, TheHostsOfARackWithADeadTrayGiveOneSuspect) {
  save_hosts("--fault 'kind=switch_down target=switch_tray4 at=10s'");
  shell("for n in {0..17}; do sed \"s/^/tray$n: /\" rack/tray$n.txt; done >pdsh.txt");
  for (const std::string input : {"rack", "pdsh.txt"}) {
    const Json diagnosis = run("counters diagnose " + input);
    ASSERT_EQ(diagnosis["suspects"].size(), 1) << input;
    EXPECT_EQ(diagnosis["suspects"][0]["place"], "switch_tray4");
    EXPECT_EQ(diagnosis["suspects"][0]["links"].size(), 144);
    EXPECT_EQ(diagnosis["twin"]["unexplained"], 0);
  }
}

TEST_F(Fleet, HostsAndLinksAreRanked) {
  save_hosts(
      "--fault 'kind=ber target=gpu9.link3.rx ber=1e-6' --fault 'kind=link_down target=gpu50.link1' "
      "--fault 'kind=ber target=gpu30.link7.rx ber=1e-5 burst=0.9'");
  const Json suspects = run("counters diagnose rack")["suspects"];
  ASSERT_EQ(suspects.size(), 3);
  EXPECT_EQ(suspects[0]["host"], "tray12");
  EXPECT_EQ(suspects[1]["place"], "gpu30.link7.rx");
  EXPECT_EQ(suspects[2]["host"], "tray2");
  EXPECT_EQ(run("counters check rack")["ranking"][0]["host"], "tray12");
}

TEST_F(Fleet, AResultAndItsOwnTextGetTheSameVerdict) {
  for (const char* system : {"dgx1-p100", "dgx2", "hgx-a100", "hgx-h100", "hgx-b200"}) {
    for (const char* fault : {"ber target=gpu1.link1.rx ber=3e-5",
                              "ber target=gpu1.link1.tx ber=3e-5",
                              "ber target=gpu1.link1.tx ber=1e-10",
                              "lane_down target=gpu1.link1.rx.lane0",
                              "lane_stuck target=gpu1.link1.tx.lane1",
                              "link_down target=gpu1.link1",
                              "link_down target=gpu1.link1.tx duration=5us every=10s until=60s",
                              "no_lock target=gpu1.link1",
                              "lost_acks target=gpu1.link1.rx",
                              "lost_credits target=gpu1.link1.rx",
                              "poison target=gpu1.link1.rx",
                              "port_stall target=gpu1.link1.rx",
                              "switch_down target=switch0",
                              "gpu_down target=gpu1",
                              "seating target=gpu1.link1 gap_mm=1",
                              "cooling target=gpu1 efficiency=0.2",
                              "cable target=gpu1.link1 length_m=6",
                              "skew target=gpu1.link1.rx.lane0 ui=900",
                              "polarity target=gpu1.link1.rx",
                              "reversal target=gpu1.link1.rx",
                              "rate_limit target=gpu1.link1.rx gbps=15",
                              "bit_flip target=gpu1.link1.rx packet=1 bits=3"}) {
      if (std::string_view(system) == "dgx1-p100" && std::string_view(fault).starts_with("switch")) continue;
      simulate_to("sick.json",
                  fmt::format("traffic idle --duration 60s --system {} --fault 'kind={}'", system, fault));
      shell(
          "{ nvlsim smi sick.json nvlink -s -R -e -ec -gt d -gt r; nvlsim smi sick.json -q; "
          "nvlsim counters export sick.json --format dcgmi; nvlsim counters export sick.json --format "
          "exporter; "
          "nvlsim counters export sick.json --format dmesg; "
          "} "
          ">sick.txt");
      EXPECT_EQ(run("counters check sick.json")["verdict"],
                run(fmt::format("counters check sick.txt --elapsed 60s --system {}", system))["verdict"])
          << system << ' ' << fault;
    }
  }
}

constexpr const char* kRules = R"([[rule]]
name = "any error"
counter = "fec_bin[1]"
window = "1h"
threshold = 0

[[rule]]
name = "five symbols"
counter = "fec_bin[5]"
window = "1h"
threshold = 10
)";

TEST_F(Fleet, AnyErrorIsABadRuleOnGeneration5) {
  folder.write("rules.toml", kRules);
  simulate_to("day.json",
              "burn-in --system hgx-b200 --duration 24h --sample-every 1h "
              "--fault 'kind=ber target=gpu1.link1.rx ber=1e-7 ramp_to=3e-2 ramp_time=20h at=2h' "
              "--fault 'kind=polarity target=gpu5.link0.rx'");
  const Json rules = run("counters check day.json --rules rules.toml")["rules"];
  EXPECT_GT(rules[0]["false_alarms"], 100);
  EXPECT_EQ(rules[1]["false_alarms"], 0);
  EXPECT_EQ(rules[1]["caught"], 1);
  EXPECT_EQ(rules[1]["harmless"], 1);
  EXPECT_THAT(rules[1]["warning_us"].get<double>() / 3600e6, testing::AllOf(testing::Gt(5), testing::Lt(18)));
}

TEST_F(Fleet, ACampaignAddsUpTheScoresOfItsTrials) {
  folder.write("rules.toml", kRules);
  folder.write("trials.toml", R"(command = "traffic idle --duration 3h --sample-every 1h"
system = "hgx-b200"
seeds = 4
[[fault]]
kind = "ber"
target = "gpu*.link*.rx"
ber = 3e-4
)");
  const Json rules = run("campaign trials.toml --rules rules.toml")["groups"][0]["rules"];
  EXPECT_EQ(rules[1]["caught"], 4);
  EXPECT_EQ(rules[1]["false_alarms"], 0);
  folder.write("typo.toml", "[[rule]]\ncounter = 'repaly'\nthreshold = 1\n");
  EXPECT_THAT(refusal_of("campaign trials.toml --rules typo.toml"), HasSubstr("replay"));
}

TEST_F(Fleet, AShellHealthCheckRunsOnTheStandIns) {
  for (const std::string system : {"hgx-h100", "hgx-b200"}) {
    const std::string idle = "traffic idle --duration 120s --sample-every 30s --system " + system;
    simulate_to("well.json", idle);
    const ProgramExit well = check_node("well.json", 8);
    EXPECT_EQ(well.status, 0) << well.output << well.errors;

    simulate_to("dead.json", idle + " --fault 'kind=link_down target=gpu3.link7 at=70s'");
    EXPECT_THAT(check_node("dead.json", 8).output,
                testing::AllOf(HasSubstr("GPU 3 has 17 links up"), HasSubstr("the matrix lacks links"),
                               HasSubstr("DCGM sees a link down"), HasSubstr("DCGM's health check")));
    EXPECT_EQ(check_node("dead.json", 8, "NVLSIM_AT=60s").status, 0);

    simulate_to("noisy.json", idle + " --fault 'kind=ber target=gpu5.link1.rx ber=5e-4'");
    EXPECT_THAT(check_node("noisy.json", 8).output, HasSubstr("DCGM's health check"));
  }
  simulate_to("rack.json",
              "traffic idle --duration 60s --system gb200-nvl72 --fault 'kind=link_down target=gpu9.link0'");
  EXPECT_EQ(check_node("rack.json", 4, "NVLSIM_NODE=1").status, 0);
  EXPECT_THAT(check_node("rack.json", 4, "NVLSIM_NODE=2").output, HasSubstr("GPU 1 has 17 links up"));
}

}  // namespace
}  // namespace nvlsim::test
