// A signal, a full disk or a closed pipe leaves every file as it was, and nothing else behind.
#include <fmt/core.h>

#include <csignal>

#include "support/program.h"

namespace nvlsim::test {
namespace {

using testing::HasSubstr;

const std::string kEndlessRun = "traffic stream --system pair --duration 100h";
const std::string kGenerate = "trace generate training --layers 2 --out out/step";

class WholeOutput : public ProgramBench {
 protected:
  WholeOutput() {
    folder.write("out/file", "older");
    folder.write("study.toml", "command = 'traffic stream --duration 1us'\nsystem = 'pair'\nseeds = 3");
  }

  /// The names in out/, and what its files hold.
  std::string outputs() const {
    return shell("find out | sort; find out -type f | sort | xargs cksum").output;
  }

  /// Files cannot grow beyond `limit_bytes`. Messages go through a pipe, which has no such limit.
  ProgramExit on_a_full_disk(const std::string& arguments, int limit_bytes = 8) const {
    return shell(
        fmt::format("set -o pipefail; prlimit --fsize={} nvlsim {} 2>&1 | cat", limit_bytes, arguments));
  }

  /// Runs `kill` with `how` once `condition` holds. In both, $pid is the program and its process group.
  /// Returns only when every process of the program has gone, as they all hold the pipe.
  int interrupted(const std::string& arguments, const std::string& condition, const std::string& how) const {
    const std::string script = fmt::format(
        "set -o pipefail; ulimit -t 20; {{ setsid env --default-signal nvlsim {} 3>&1 & pid=$!; "
        "until {} || ! kill -0 $pid || ((SECONDS > 200)); do sleep 0.01; done; kill {}; wait $pid; }} | cat",
        arguments, condition, how);
    return shell(script).status;
  }
};

TEST_F(WholeOutput, ASignalDuringARunLeavesTheOlderFiles) {
  const std::string before = outputs();
  const std::string child = "$(cat /proc/$pid/task/$pid/children)";
  for (const auto& [how, number] : {std::pair<std::string, int>("-INT -- -$pid", SIGINT),
                                    {"-TERM $pid", SIGTERM},
                                    {"-HUP $pid", SIGHUP},
                                    {"-TERM " + child, SIGTERM}}) {
    EXPECT_EQ(interrupted(kEndlessRun + " --vcd out/file --timeline out/timeline --out out/result",
                          "test -s out/file.$pid.part", how),
              kSignalled + number)
        << how;
    EXPECT_EQ(outputs(), before) << how;
  }
  EXPECT_EQ(interrupted(kEndlessRun + " --vcd out/file", "test -s out/file.$pid.part", "-KILL " + child), 2);
  EXPECT_EQ(outputs(), before);
}

TEST_F(WholeOutput, ASignalBetweenTwoRanksLeavesTheOlderTrace) {
  ASSERT_EQ(nvlsim(kGenerate + " --tp 8").status, 0);
  // Nobody reads the pipe, so the program waits there.
  shell("rm out/step/trace.2.et && mkfifo out/step/trace.2.et");
  const std::string before = outputs();
  EXPECT_EQ(interrupted(kGenerate + " --tp 4", "test -s out/step/trace.1.et.$pid.part", "-INT $pid"),
            kSignalled + SIGINT);
  EXPECT_EQ(outputs(), before);
}

TEST_F(WholeOutput, AnInterruptedSweepKeepsItsRunsAndTheOlderTable) {
  folder.write("study.toml", "command = 'traffic stream'\nsystem = 'pair'\nvary.duration = ['1us', '100h']");
  const std::string before = outputs();
  EXPECT_EQ(interrupted("sweep study.toml -j 2 --out out/file",
                        "find study.work/runs -type f ! -name '*.part' | grep -q .", "-TERM $pid"),
            kSignalled + SIGTERM);
  EXPECT_EQ(outputs(), before);
  EXPECT_EQ(shell("find study.work/runs -type f | wc -l").output, "1\n");
}

TEST_F(WholeOutput, AFullDiskIsNamedAndLeavesTheOlderFile) {
  folder.write("faults.toml", "[[fault]]\nkind = 'ber'\ntarget = 'gpu0.link0.rx'\nber = 1e-5");
  folder.write("campaign.toml",
               "command = 'bench sendrecv -b 1K'\nsystem = 'pair'\nseeds = 2\n" + file("faults.toml"));
  ASSERT_EQ(shell("nvlsim traffic uniform --system pair --faults faults.toml --out noisy.json && "
                  "nvlsim bench sendrecv --system pair -b 1K >bench.log && "
                  "nvlsim sweep study.toml && nvlsim campaign campaign.toml")
                .status,
            0);
  const std::string before = outputs();
  for (const std::string& arguments : std::vector<std::string>{
           "traffic idle --system pair --out", "traffic idle --system pair --timeline",
           kEndlessRun + " --vcd", "sweep study.toml --out", "campaign campaign.toml --out",
           "report noisy.json --html", "counters diagnose noisy.json --out",
           "validate bench.log --system pair --collective sendrecv -g 2 --write-system"}) {
    const ProgramExit ended = on_a_full_disk(arguments + " out/file");
    EXPECT_EQ(ended.status, 2) << arguments;
    EXPECT_THAT(ended.output, HasSubstr("nvlsim: cannot write out/file: File too large")) << arguments;
    EXPECT_EQ(outputs(), before) << arguments;
  }
}

TEST_F(WholeOutput, ADiskThatFillsBetweenTwoRanksLeavesTheOlderTrace) {
  ASSERT_EQ(nvlsim(kGenerate + " --tp 8").status, 0);
  shell("ln -sf /dev/full out/step/trace.2.et");
  const std::string before = outputs();
  const ProgramExit ended = nvlsim(kGenerate + " --tp 4");
  EXPECT_EQ(ended.status, 2);
  EXPECT_THAT(ended.errors, HasSubstr("trace.2.et: No space left on device"));
  EXPECT_EQ(outputs(), before);
}

TEST_F(WholeOutput, ASweepThatMetAFullDiskResumesToTheSameTable) {
  const ProgramExit ended = on_a_full_disk("sweep study.toml --out out/file");
  EXPECT_EQ(ended.status, 2);
  EXPECT_THAT(ended.output, HasSubstr("cannot write study.work/runs/"));
  EXPECT_EQ(shell("find study.work/runs -type f").output, "");
  EXPECT_EQ(nvlsim("sweep study.toml").output, nvlsim("sweep study.toml --work-dir fresh").output);
}

TEST_F(WholeOutput, StandardOutputThatIsFullOrClosedIsAnError) {
  for (const std::string& arguments :
       std::vector<std::string>{"--version", "--help", "systems", "params --json", "topo", "sweep study.toml",
                                "traffic idle", "traffic idle --json", kEndlessRun + " --log-packets"}) {
    const ProgramExit ended = nvlsim(arguments + " >/dev/full");
    EXPECT_EQ(ended.status, 2) << arguments;
    EXPECT_THAT(ended.errors, HasSubstr("cannot write to standard output: No space left")) << arguments;
    EXPECT_EQ(nvlsim(arguments + " &>/dev/full").status, 2) << arguments;
  }
  EXPECT_EQ(nvlsim(kEndlessRun + " --log-packets --vcd out/file >&-").status, 2);
  EXPECT_EQ(nvlsim("sweep study.toml 2>/dev/full").status, 0);
}

TEST_F(WholeOutput, AClosedPipeEndsTheRunQuietly) {
  const std::string before = outputs();
  const ProgramExit ended = shell("set -o pipefail; env --default-signal nvlsim " + kEndlessRun +
                                  " --log-packets --vcd out/file | head -1");
  EXPECT_EQ(ended.status, kSignalled + SIGPIPE);
  EXPECT_THAT(ended.errors, testing::MatchesRegex("note: [^\n]* would be quicker\n"));
  EXPECT_EQ(outputs(), before);
  // This result is longer than a pipe holds.
  EXPECT_EQ(shell("nvlsim traffic idle --json --out out/file | true; nvlsim report out/file").status, 0);
}

TEST_F(WholeOutput, NoOutputReplacesAnotherFileOfItsCommand) {
  folder.write("out/trace.csv", "op,size\nall_reduce,1K\n");
  const std::string before = outputs();
  for (const char* arguments :
       {"run out/trace.csv --out ./out/trace.csv", "traffic idle --out out/new --vcd out/../out/new",
        "report out/file --html ./out/file", "sweep out/file --out out/file",
        "counters diagnose out/file --out out/file"}) {
    EXPECT_THAT(nvlsim(arguments).errors, HasSubstr("which this command also uses")) << arguments;
    EXPECT_EQ(outputs(), before) << arguments;
  }
}

TEST_F(WholeOutput, AReplacedFileKeepsItsLinkAndItsPermissions) {
  EXPECT_EQ(
      shell("chmod 640 out/file; ln -s out/file link; nvlsim traffic idle --system pair --out link >summary; "
            "stat -c %a out/file; head -c 1 out/file")
          .output,
      "640\n{");
}

TEST_F(WholeOutput, SavingToStandardOutputKeepsWhatTheShellHadThere) {
  EXPECT_EQ(nvlsim("traffic idle --system pair --out /dev/stdout >>out/file").status, 0);
  EXPECT_THAT(file("out/file"),
              testing::AllOf(testing::StartsWith("older{"), HasSubstr("}\npair, packet level")));
}

TEST_F(WholeOutput, ADryRunWritesNothing) {
  const std::string before = outputs();
  const std::string algorithm = project_path("testbenches/data/trace/data/msccl.xml");
  for (const std::string& arguments :
       std::vector<std::string>{kEndlessRun, "burn-in", "bench --msccl '" + algorithm + "'"}) {
    const ProgramExit ended = nvlsim(arguments + " --dry-run --out out/file --timeline out/timeline");
    EXPECT_EQ(ended.status, 0) << ended.errors;
    EXPECT_EQ(ended.output, "");
    EXPECT_EQ(outputs(), before) << arguments;
  }
}

}  // namespace
}  // namespace nvlsim::test
