// `nvlsim validate LOG`. The files in logs/ have the layouts of public reports, with made-up names and
// figures.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "support/program.h"

namespace nvlsim::test {
namespace {

using testing::HasSubstr;

class ValidateLog : public ProgramBench {
 protected:
  ValidateLog() { std::filesystem::copy(project_path("testbenches/tools/validation/logs"), folder.path()); }

  nlohmann::json validated(const std::string& arguments) const {
    const ProgramExit ended = nvlsim("validate --json " + arguments);
    EXPECT_EQ(ended.status, 0) << arguments << ": " << ended.errors;
    return nlohmann::json::parse(ended.output);
  }

  /// The run, collective, GPUs and measured time of each reading.
  std::string readings(const std::string& arguments) const {
    std::string text;
    const nlohmann::json json = validated(arguments);
    for (const nlohmann::json& reading : json.at("readings")) {
      text +=
          fmt::format("{}:{}/{}={:.0f} ", reading.at("run").get<int>(), reading.at("test").get<std::string>(),
                      reading.at("gpus").get<int>(), reading.at("measured_us").get<double>());
    }
    return text;
  }
};

TEST_F(ValidateLog, EachLogGivesItsCollectiveItsGpusAndItsOwnTimes) {
  for (const auto& [arguments, expected] : std::vector<std::pair<std::string, std::string>>{
           {"two-unnamed-runs.log --system hgx-h100 --collective all_reduce -g 8 -b 4G",
            "1:all_reduce/8=15711 "},
           {"two-unnamed-runs.log --system hgx-h100 --collective all_gather -b 4G", "2:all_gather/8=16713 "},
           {"ranks-elided.log --system gb300-nvl72", "1:all_reduce/32=9456 1:all_reduce/32=18912 "},
           {"ranks-from-ngpus.log --system hgx-b300", "1:all_reduce/8=9056 1:all_reduce/8=18111 "},
           {"named-at-end.log --system gb300-nvl72", "1:all_reduce/16=11504 1:all_reduce/16=23009 "},
           {"named-by-command.log --system h100-pcie-bridge", "1:all_reduce/2=18674 1:all_reduce/2=37348 "},
           {"hashes-lost.log --system pcie-gen4 --collective all_reduce",
            "1:all_reduce/2=204522 1:all_reduce/2=409045 "},
           {"several-runs.log --system hgx-h100 -e 4G",
            "1:all_reduce/8=15724 2:all_gather/8=10497 3:alltoall/8=11053 "},
           {"split-groups.log --system hgx-h100", "1:all_reduce/2=3100 "}})
    EXPECT_EQ(readings(arguments), expected) << arguments;
}

TEST_F(ValidateLog, ALogThatBreaksItsEncodingIsNamed) {
  using namespace std::string_literals;
  // UTF-16, with half of a surrogate pair.
  folder.write("broken.log", "\xff\xfex\0\0\xdcz\0"s);
  const ProgramExit ended = nvlsim("validate broken.log --system hgx-h100");
  EXPECT_EQ(ended.status, 2);
  EXPECT_THAT(ended.errors, HasSubstr("broken.log: it begins as UTF-16"));
}

TEST_F(ValidateLog, EachRunHasItsTableOrItsReason) {
  EXPECT_EQ(shell("nvlsim validate several-runs.log --system hgx-h100 | grep -c 'predicted us'").output,
            "3\n");
  const std::string unnamed = "two-unnamed-runs.log --system hgx-h100 --collective all_reduce";
  const std::string reason = "is a run of all_gather or alltoall, not of all_reduce";
  EXPECT_THAT(nvlsim("validate " + unnamed).output, HasSubstr("Left out: " + reason));
  const nlohmann::json second = validated(unnamed).at("runs").at(1);
  EXPECT_EQ(second.at("left_out"), reason);
  EXPECT_EQ(second.at("rows_left_out"), 4);

  shell("cat split-groups.log split-groups.log >twice.log");
  const nlohmann::json twice = validated("twice.log --system hgx-h100");
  for (const nlohmann::json& errors : twice.at("errors")) EXPECT_EQ(errors.at("readings"), 1);
}

TEST_F(ValidateLog, AFailedRunIsQuoted) {
  const ProgramExit ended = nvlsim("validate run-failed.log --system hgx-h100");
  EXPECT_EQ(ended.status, 2);
  EXPECT_THAT(ended.errors, HasSubstr("the run of alltoall failed before its first result, at line 13: "
                                      "'tray00: Test NCCL failure common.cu:1200"));
}

TEST_F(ValidateLog, SplitGroupsShareTheWiresThatTheyCross) {
  EXPECT_THAT(nvlsim("validate split-groups.log --system hgx-h100").output, HasSubstr("4 groups of 2"));
  shell("tail -1 split-groups.log >alone.log");
  const auto slowdown = [&](const std::string& system) {
    const auto predicted = [&](const std::string& log) {
      return validated(log + " --system " + system).at("readings").at(0).at("predicted_us").get<double>();
    };
    return predicted("split-groups.log") / predicted("alone.log");
  };
  EXPECT_NEAR(slowdown("hgx-h100"), 1, 0.01);
  // All four groups cross a trunk that is as wide as one GPU's links.
  folder.write("halves.toml",
               "extends = 'hgx-h100'\ndevices = { gpus = 8, switches = 2 }\n"
               "wire = [{ from = 'gpu0-3', to = 'switch0', links = 9, repeat = 2 }, { from = 'switch0', to = "
               "'switch1', links = 9 }]");
  EXPECT_NEAR(slowdown("halves.toml"), 4, 0.5);
}

TEST_F(ValidateLog, BenchsOwnTablesAreReadAndPredicted) {
  ASSERT_EQ(shell("for test in all_reduce all_gather reduce_scatter alltoall; do "
                  "nvlsim bench $test -g 6 -b 1K -e 1G -f 1024 --fidelity flow; done >bench.log")
                .status,
            0);
  const nlohmann::json json = validated("bench.log --system hgx-h100");
  std::vector<std::string> tests;
  for (const nlohmann::json& reading : json.at("readings")) {
    if (reading.at("size_bytes") == 1 << 30) tests.push_back(reading.at("test"));
    EXPECT_EQ(reading.at("gpus"), 6);
    EXPECT_NEAR(reading.at("predicted_us").get<double>(), reading.at("measured_us").get<double>(), 0.01);
  }
  EXPECT_THAT(tests, testing::ElementsAre("all_reduce", "all_gather", "reduce_scatter", "alltoall"));

  shell("nvlsim bench all_reduce -b 1K -e 4M -f 64 --fault 'kind=link_down target=gpu0 at=30us' >failed.log");
  const nlohmann::json failed = validated("failed.log --system hgx-h100 -g 8");
  ASSERT_EQ(failed.at("runs").size(), 1);
  EXPECT_THAT(failed.at("runs").at(0).at("failure").get<std::string>(), HasSubstr("FAILED after"));
}

TEST_F(ValidateLog, AMatrixOfCopiesNamesTheSlowGpuOrPair) {
  folder.write("p2p.txt", R"(Unidirectional P2P=Enabled Bandwidth (P2P Writes) Matrix (GB/s)
   D\D     0      1      2      3
     0 2500.00 370.00 370.00 296.00
     1 370.00 2500.00 370.00 296.00
     2 370.00 370.00 2500.00 296.00
     3 296.00 296.00 296.00 2500.00
)");
  EXPECT_THAT(nvlsim("validate p2p.txt --system hgx-h100").output, HasSubstr("GPU 3 is 20% slow"));
  // On a mesh, the pairs with one link are not slow, and a pair that has lost one of its two is.
  folder.write("mesh.txt", R"(Running device_to_device_memcpy_write_ce.
memcpy CE GPU(row) <- GPU(column) bandwidth (GB/s)
           0         1         2         3
 0       N/A     24.20     24.20     48.40
 1     24.20       N/A     24.20     24.20
 2     24.20     24.20       N/A     48.40
 3     48.40     24.20     48.40       N/A
)");
  const nlohmann::json slow = validated("mesh.txt --system dgx1-v100")["matrices"][0]["slow"];
  ASSERT_FALSE(slow.empty());
  for (const nlohmann::json& each : slow) {
    EXPECT_THAT(each["place"].get<std::string>(), testing::MatchesRegex("GPU [12] (to|and) GPU [12]"));
    EXPECT_NEAR(each["shortfall"].get<double>(), 0.5, 0.01);
  }
  EXPECT_EQ(
      shell("head -5 mesh.txt | cut -c1-25 >cut.txt; nvlsim validate cut.txt --system dgx1-v100").status, 2);
}

}  // namespace
}  // namespace nvlsim::test
