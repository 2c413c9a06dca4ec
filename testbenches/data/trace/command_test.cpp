// Traces through the program: what is simulated, and what happens to files.
#include <nlohmann/json.hpp>

#include "support/program.h"

namespace nvlsim::test {
namespace {

using testing::HasSubstr;

class TraceCommand : public ProgramBench {
 protected:
  TraceCommand() {
    std::filesystem::create_directory_symlink(project_path("testbenches/data/trace/cases"),
                                              folder.path() / "cases");
  }

  nlohmann::json result_of(const std::string& arguments) const {
    const ProgramExit exit = nvlsim(arguments + " --json");
    EXPECT_EQ(exit.status, 0) << exit.errors;
    return nlohmann::json::parse(exit.output);
  }

  double time_us(const std::string& arguments) const { return result_of(arguments).at("sim_time_us"); }
};

TEST_F(TraceCommand, AnMscclFileRunsWithItsOwnProtocol) {
  const std::string run = "run cases/msccl-ll.xml --size 64M --fidelity flow";
  EXPECT_EQ(time_us(run), time_us("bench --msccl cases/msccl-ll.xml -b 64M -e 64M --fidelity flow"));
  EXPECT_GT(time_us(run), 1.4 * time_us(run + " --protocol simple"));
}

TEST_F(TraceCommand, ADumpsUnevenAllToAllTakesAsLongAsAProfiles) {
  EXPECT_EQ(time_us("run cases/fr-uneven-alltoall --fidelity flow"),
            time_us("run cases/kineto-uneven-alltoall --fidelity flow"));
}

TEST_F(TraceCommand, UnevenAndCopiedCollectivesGiveTheRightBytes) {
  ASSERT_EQ(
      shell("for to in gather scatter; do mkdir $to; for r in 0 1 2 3; do "
            "sed -E 's/(nelems\": [0-9]{3})[0-9]+/\\1/g' cases/kineto-allgatherv/rank$r.json > "
            "$to/rank$r.json; "
            "done; done; sed -i 's/all_gather/reduce_scatter/' scatter/*; "
            "sed -E 's/(nelems\": [0-9]{4})[0-9]+/\\1/g' cases/kineto-copy-engine/rank0.json > copied.json")
          .status,
      0);
  for (const std::string trace : {"gather", "scatter", "copied.json"}) {
    for (const char* system : {"hgx-h100", "dgx1-v100", "pcie-gen3"})
      EXPECT_EQ(nvlsim("run " + trace + " --fidelity bit --system " + system).status, 0) << trace << system;
  }
  EXPECT_EQ(result_of("run copied.json").at("collectives").at(1).at("protocol"), "ce");
}

TEST_F(TraceCommand, AnUnevenAllGatherIsSlowerThanAnEvenOneOfItsSize) {
  folder.write("even.csv", "op,size,ranks\nall_gather,10M,0-3");
  const double even_us = time_us("run even.csv --fidelity flow");
  const double uneven_us = time_us("run cases/kineto-allgatherv --fidelity flow");
  EXPECT_GT(uneven_us, even_us);
  EXPECT_LT(uneven_us, 2 * even_us);
}

TEST_F(TraceCommand, ConvertNeverReplacesOrDeletesItsInput) {
  ASSERT_EQ(nvlsim("trace generate training --layers 1 --out keep && cp -r keep before").status, 0);
  for (const char* arguments :
       {"trace convert keep --ranks 0-1 --out keep", "trace convert keep/*.et --out ./keep/",
        "trace convert keep/trace.7.et --ranks 6-7 --out keep", "run keep --out keep/groups.json",
        "run keep/trace.0.et --out keep/groups.json", "run keep --out keep/trace.3.et",
        "trace convert keep --out ''"}) {
    EXPECT_EQ(nvlsim(arguments).status, 2) << arguments;
    EXPECT_EQ(shell("diff -r keep before").status, 0) << arguments;
  }
  const std::string beside = "run keep --fidelity flow --out keep/result.json";
  EXPECT_EQ(nvlsim(beside).status, 0);
  EXPECT_EQ(nvlsim(beside).status, 0);
}

TEST_F(TraceCommand, AFailureLeavesNoFolder) {
  EXPECT_EQ(nvlsim("trace convert cases/nsys.sqlite --out new/deep").status, 2);
  EXPECT_NE(shell("ulimit -f 0; nvlsim trace generate training --out new/deep").status, 0);
  EXPECT_FALSE(std::filesystem::exists(folder.path() / "new"));
}

TEST_F(TraceCommand, ConvertPrintsWhatIsLost) {
  EXPECT_THAT(nvlsim("trace convert cases/convert.csv --out a").errors,
              HasSubstr("ASTRA-sim cannot run a reduce"));
  EXPECT_THAT(nvlsim("trace convert cases/graph-allreduce.json --out b").errors,
              HasSubstr("21 kernels have no size"));
  EXPECT_THAT(nvlsim("trace convert cases/kineto-fused-allreduce --out c").errors,
              HasSubstr("4 (80 us) left out"));
}

}  // namespace
}  // namespace nvlsim::test
