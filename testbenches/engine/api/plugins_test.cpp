#include <fmt/core.h>

#include "nvlsim/data/result/result.h"
#include "support/program.h"

namespace nvlsim::test {
namespace {

using testing::HasSubstr;

class Plugins : public ProgramBench {
 protected:
  Plugins() {
    for (const std::string name : {"policies", "foreign"})
      std::filesystem::copy(NVLSIM_PLUGIN_FOLDER "/" + name + "_plugin.so", folder.path() / (name + ".so"));
  }

  Result result_of(const std::string& arguments) const {
    return result_from_json(nvlsim(arguments + " --plugin policies.so --json").output);
  }
  void expect_refused(const std::string& arguments, const std::string& message) const {
    const ProgramExit run = nvlsim(arguments);
    EXPECT_EQ(run.status, 2) << arguments;
    EXPECT_THAT(run.errors, HasSubstr(message));
  }
};

TEST_F(Plugins, ASprayPicksTheLink) {
  const Result result =
      result_of("traffic stream --system pair --set topology.links=3 --set gpu.spray=second_link --load 0.1");
  EXPECT_GT(result.ports.at(1).truth.values.packets_tx, 0);
  EXPECT_EQ(result.ports.at(1).truth.values.packets_tx, result.traffic.packets_delivered);
}

TEST_F(Plugins, ARunKeepsToOneThreadUnlessItsPoliciesAreSafe) {
  const std::string run = "bench all_reduce -b 4K --fidelity packet --plugin policies.so --set gpu.spray=";
  EXPECT_EQ(nvlsim(run + "loner --threads 4").status, 0);
  EXPECT_EQ(nvlsim(run + "sociable_loner --threads 1").status, 0);
  expect_refused(run + "sociable_loner --threads 4", "gpu.spray sociable_loner: not alone");
  expect_refused(run + "loner --threads 0", "--threads is 0");
}

TEST_F(Plugins, ARouterPicksTheWay) {
  const Result result =
      result_of("traffic incast --system dgx2 --set fabric.routing=second_way --duration 2us");
  // Of the eight trunks from each switch of the far board.
  const auto is_busy_trunk = [](const PortRecord& port) {
    return port.id.starts_with("switch") && port.peer.starts_with("switch") &&
           port.truth.values.packets_tx > 0;
  };
  EXPECT_EQ(std::ranges::count_if(result.ports, is_busy_trunk), 6);
}

TEST_F(Plugins, AnErrorProcessPlacesTheErrorsAtBothLevels) {
  for (const std::string level : {"packet", "bit"}) {
    const Result result = result_of(
        "traffic stream --system pair --load 1 --duration 100us --set link.generation=5 --set "
        "link.error_process=periodic "
        "--fault 'kind=ber target=gpu1.link0.rx.lane0 ber=4.76e-3 duration=90us' --fidelity " +
        level);
    // Every 21st symbol of a lane, so 13 in a codeword: random errors would lose a fifth of the codewords.
    const PortCounts& counts = result.ports.at(1).truth.values;
    EXPECT_GT(counts.fec_histogram[12] + counts.fec_histogram[13], 6000);
    EXPECT_EQ(result.ports.at(0).truth.values.plr_retries, 0);
  }
}

TEST_F(Plugins, APatternPicksTheTargets) {
  const Result result =
      result_of("traffic neighbour --system crossbar --set switch.queueing=fifo --load 0.9 --duration 20us");
  EXPECT_NEAR(result.traffic.accepted_load, 0.9, 0.01);
}

TEST_F(Plugins, TheFlowLevelDoesNotStandInForASpray) {
  expect_refused("bench all_reduce --plugin policies.so --set gpu.spray=second_link --fidelity flow",
                 "a plug-in");
}

TEST_F(Plugins, OneThatCannotBeLoadedIsRefusedWithTheReason) {
  folder.write("text.so", "not a library");
  std::filesystem::copy(folder.path() / "policies.so", folder.path() / "again.so");
  expect_refused("params --plugin absent.so", "--plugin absent.so: there is no such file");
  expect_refused("topo --plugin text.so", "--plugin text.so: cannot load it");
  expect_refused("validate --plugin foreign.so",
                 "built for version 3 of <nvlsim/plugin.h>, and this program has version 2");
  expect_refused("params --plugin " NVLSIM_OTHER_LIBRARY, "without NVLSIM_PLUGIN");
  expect_refused("params --plugin policies.so --plugin again.so", "switch.arbiter has a 'unasked' already");
  expect_refused("traffic uniform --set gpu.spray=second_link", "unknown gpu.spray");
  expect_refused("traffic uniform --plugin policies.so --out policies.so", "policies.so");
  EXPECT_EQ(nvlsim("params --plugin policies.so --plugin ./policies.so").status, 0);
}

TEST_F(Plugins, AnAnswerThatBreaksTheRulesEndsTheRunAndNamesThePolicy) {
  for (const auto& [arguments, message] : std::vector<std::pair<std::string, std::string>>{
           {"uniform --set switch.arbiter=unasked", "switch.arbiter unasked: invalid matching: input"},
           {"uniform --set switch.arbiter=twice", "is matched twice"},
           {"uniform --set switch.arbiter=no_such_port", "input -1 did not ask for output 4000"},
           {"uniform --set switch.arbiter=nothing", "granted none of the requests"},
           {"uniform --set switch.arbiter=throws", "switch.arbiter throws: out of ideas"},
           {"uniform --set gpu.spray=no_such_link", "gpu.spray no_such_link: it chose link 99"},
           {"uniform --set fabric.routing=no_such_way", "fabric.routing no_such_way: it chose way 99"},
           {"uniform --set link.error_process=backwards --set link.ber=1e-9", "expected 0 or more"},
           {"itself", "pattern itself: it sent from GPU"}})
    expect_refused(fmt::format("traffic {} --system hgx-a100 --duration 2us --plugin policies.so", arguments),
                   message);
}

TEST_F(Plugins, AStudyRunsAgainWhenItsPluginHasChanged) {
  folder.write("study.toml",
               "command = 'traffic neighbour --system pair --duration 1us --plugin policies.so'\n");
  ASSERT_EQ(nvlsim("sweep study.toml").status, 0);
  const std::string unchanged = nvlsim("sweep study.toml").errors;
  EXPECT_NE(shell("echo >> policies.so && nvlsim sweep study.toml").errors, unchanged);
  expect_refused("sweep study.toml --out policies.so", "policies.so");
}

TEST_F(Plugins, NoFileLoadsOne) {
  folder.write("system.toml", "extends = 'pair'\nplugin = 'foreign.so'\n");
  expect_refused("params --system system.toml", "unknown");
  folder.write("study.toml", "command = 'traffic uniform'\nvary.plugin = ['foreign.so']\n");
  expect_refused("sweep study.toml", "only the study's `command`");
  // A result names the policy, and opens without it.
  EXPECT_EQ(shell("nvlsim traffic uniform --duration 1us --plugin policies.so --set gpu.spray=second_link "
                  "--out r.json && "
                  "rm policies.so && nvlsim report r.json --html r.html && nvlsim smi r.json nvlink -s && "
                  "nvlsim counters check r.json")
                .status,
            0);
}

}  // namespace
}  // namespace nvlsim::test
