// No command's output replaces what it reads, and a refused command changes nothing.
#include <fmt/core.h>

#include "support/program.h"

namespace nvlsim::test {
namespace {

using testing::HasSubstr;

class InputsKept : public ProgramBench {
 protected:
  InputsKept() {
    folder.write("system.toml", "extends = 'hgx-h100'");
    folder.write("faults.toml", "[[fault]]\nkind = 'ber'\ntarget = 'gpu0.link0.rx'\nber = 1e-5");
    folder.write("trace.csv", "op,size,ranks\nall_reduce,1K,0-3\nall_reduce,1K,4-7\n");
    EXPECT_EQ(shell("nvlsim trace convert trace.csv --out st && cp st/groups.json groups.json && mkdir other")
                  .status,
              0);
  }

  /// Every name, link and byte.
  std::string everything() const {
    return shell("find . -printf '%p %y %i\\n' | sort; find . -type f | sort | xargs cksum").output;
  }

  /// `command` ends in the option that names its output.
  void expect_refused(const std::string& command, const std::vector<std::string>& outputs = {""},
                      const std::string& reason = "which this command also uses") const {
    const std::string before = everything();
    for (const std::string& output : outputs) {
      const ProgramExit ended = nvlsim(command + output);
      EXPECT_EQ(ended.status, 2) << command << output;
      EXPECT_THAT(ended.errors, HasSubstr(reason)) << command << output;
    }
    EXPECT_EQ(everything(), before) << command;
  }

  void expect_each_kept(const std::string& command, const std::vector<std::string>& inputs) const {
    std::vector<std::string> names;
    for (const std::string& input : inputs) {
      const std::string link = fmt::format("link-{}", names.size());
      // A folder has no hard link.
      shell(fmt::format("rm -f {1} {1}-hard; ln -s {0} {1}; ln {0} {1}-hard || ln -s {0}/ {1}-hard", input,
                        link));
      names.insert(names.end(), {input, "other/../" + input, link, link + "-hard"});
    }
    expect_refused(command + ' ', names);
    expect_refused(command, {" ''", "="}, "is empty");
  }
};

TEST_F(InputsKept, ByEverySimulation) {
  for (const std::string output : {" --out", " --vcd", " --timeline"}) {
    const std::string options = " --system system.toml --faults faults.toml" + output;
    for (const std::string command : {"bench all_reduce", "traffic idle", "burn-in"})
      expect_each_kept(command + options, {"system.toml", "faults.toml"});
    expect_each_kept("run trace.csv" + options, {"system.toml", "faults.toml", "trace.csv"});
  }
  std::filesystem::copy(project_path("testbenches/data/trace/data/msccl.xml"), folder.path() / "ring.xml");
  expect_each_kept("bench --msccl ring.xml --out", {"ring.xml"});
}

TEST_F(InputsKept, ByARunOfAFolder) {
  expect_each_kept("run st --out", {"st/groups.json", "st/trace.7.et"});
  expect_each_kept("run st/*.et --timeline", {"st/groups.json", "st/trace.0.et"});
  expect_each_kept("run st --groups groups.json --vcd", {"groups.json"});
  // A result beside the trace is not a part of it.
  for (const char* trace : {"st", "st", "st/*.et"})
    EXPECT_EQ(nvlsim(fmt::format("run {} --out st/result.json", trace)).status, 0);
}

TEST_F(InputsKept, ByStudiesWhoseRunsReadThem) {
  folder.write("second.toml", "extends = 'hgx-a100'");
  folder.write("study.toml",
               "faults = 'faults.toml'\nseeds = 1\n[vary]\nsystem = ['system.toml', 'second.toml']\n"
               "command = ['run trace.csv', 'run st', 'run st --groups groups.json']");
  for (const std::string study : {"sweep study.toml", "campaign study.toml"}) {
    // Also when every run is kept, so that no other process looks at the files.
    ASSERT_EQ(nvlsim(study).status, 0);
    expect_each_kept(study + " --out", {"study.toml", "second.toml", "faults.toml", "trace.csv",
                                        "st/trace.3.et", "groups.json"});
    expect_each_kept(study + " --work-dir", {"study.toml", "st"});
    expect_refused(study + " --out st/table.csv");
    expect_refused(study + " --out $(find study.work/runs -type f | head -1)");
    expect_refused(study + " --work-dir fresh --out trace.csv");
    expect_refused(study + " --work-dir fresh --out fresh");
  }
}

TEST_F(InputsKept, ByAStudyThatNamesOnlyTheRanksOfATrace) {
  folder.write("study.toml",
               "command = 'run st/trace.0.et st/trace.1.et st/trace.2.et st/trace.3.et --gpus 4'");
  expect_refused("sweep study.toml --out st/groups.json");
}

TEST_F(InputsKept, ButAStudysTableMayShareANameWithAPresetOrAPattern) {
  folder.write("study.toml", "command = 'traffic idle'\nsystem = 'pair'");
  for (const char* table : {"pair", "pair", "idle", "idle"})
    EXPECT_EQ(nvlsim(fmt::format("sweep study.toml --out {}", table)).status, 0);
}

TEST_F(InputsKept, ByReportsFitsAndDiagnoses) {
  ASSERT_EQ(shell("nvlsim traffic uniform --system pair --faults faults.toml --out noisy.json && cp "
                  "noisy.json again.json && "
                  "nvlsim smi noisy.json nvlink -e >before.txt && cp before.txt after.txt && "
                  "nvlsim bench all_reduce -b 1M --fidelity flow >bench.log")
                .status,
            0);
  expect_each_kept("report noisy.json again.json --html", {"noisy.json", "again.json"});
  expect_each_kept("validate bench.log --system hgx-h100 --write-system", {"bench.log"});
  expect_refused("validate bench.log --system system.toml --write-system system.toml");
  expect_each_kept("counters diagnose noisy.json --out", {"noisy.json"});
  expect_each_kept("counters diagnose before.txt after.txt --system system.toml --out",
                   {"before.txt", "after.txt", "system.toml"});
  expect_refused("counters diagnose - --out before.txt <before.txt");
}

TEST_F(InputsKept, ByWritersOfTraces) {
  expect_each_kept("trace convert st --ranks 0-3 --out", {"st"});
  expect_refused("trace convert st/*.et --ranks 0-3 --out st");
  expect_refused("trace convert st --ranks 0-3 --out new/../st");
  shell("cp -r st copy");
  expect_refused("trace convert st --groups copy/groups.json --out copy");
  // A smaller trace deletes the ranks that an older one had.
  shell("cp trace.csv copy/trace.7.et");
  expect_refused("trace convert copy/trace.7.et --ranks 0-3 --out copy");
  expect_refused("trace generate training --layers 2 --out", {" ''", "="}, "is empty");
}

TEST_F(InputsKept, AndAFailedCommandLeavesNoFolder) {
  folder.write("study.toml", "command = 'traffic idle'\nsystem = 'pair'");
  const std::string before = everything();
  for (const char* command : {"nvlsim trace convert absent.csv --out new/folder",
                              "prlimit --fsize=8 nvlsim trace convert st --out new/folder",
                              "prlimit --fsize=8 nvlsim sweep study.toml --work-dir new/folder",
                              "PATH=$(dirname $(which nvlsim)) nvlsim sweep study.toml --slurm"}) {
    EXPECT_EQ(shell(fmt::format("set -o pipefail; {} 2>&1 | cat", command)).status, 2) << command;
    EXPECT_EQ(everything(), before) << command;
  }
}

}  // namespace
}  // namespace nvlsim::test
