// Logs of nccl-tests, from their text to the runs that can be compared.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "nvlsim/base/core/files.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/tools/validation/logged_runs.h"
#include "support/files.h"
#include "support/refusal.h"

namespace nvlsim::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

/// Rows in the layout of nccl-tests 2.19, with the bandwidths of its doc/PERFORMANCE.md.
std::string rows_of(const std::string& test, int gpus,
                    const std::vector<std::int64_t>& sizes = {1 << 20, 1 << 30}, int root = 0) {
  const bool is_split =
      test == "all_gather" || test == "reduce_scatter" || test == "alltoall" || test == "gather";
  const bool has_root = test == "broadcast" || test == "reduce" || test == "gather";
  const double factor = test == "all_reduce" ? 2.0 * (gpus - 1) / gpus : is_split ? (gpus - 1.0) / gpus : 1;
  const bool checks_in_place = test != "alltoall" && test != "sendrecv";
  std::string text;
  for (const std::int64_t asked : sizes) {
    const std::int64_t count = is_split ? (asked / 4 / gpus) & ~3 : asked / 4;
    const std::int64_t bytes = 4 * count * (is_split ? gpus : 1);
    const double time_us = 20 + bytes / 431e3;
    const double algbw = bytes / time_us / 1e3;
    const std::string figures = fmt::format("  {:7.2f}  {:6.2f}  {:6.2f}", time_us, algbw, algbw * factor);
    text += fmt::format("{:12}  {:12}     float  {:>6}  {:6}{}       0{}  {:>6}\n", bytes, count,
                        contains(test, "reduce") || test == "sendrecv" ? "sum" : "none", has_root ? root : -1,
                        figures, figures, checks_in_place ? "0" : "N/A");
  }
  return text;
}

std::string ranks_of(int first, int last, int groups = 1) {
  std::string text;
  for (int rank = first; rank <= last; ++rank) {
    text += fmt::format(
        "#  Rank {:2} Group {:2} Pid   7000 on      tray{} device  {} [0000:1b:00] NVIDIA GB200\n", rank,
        rank % groups, rank / 4, rank % 4);
  }
  return text;
}

const std::string kColumns =
    "#  size  count  type  redop  root  time  algbw  busbw  #wrong  time  algbw  busbw  #wrong\n";
const std::string kFooter = "# Out of bounds values : 0 OK\n# Avg bus bandwidth    : 1\n#\n";

std::string whole_run(const std::string& test, int gpus) {
  return fmt::format("# Collective test starting: {}_perf\n# nThread 1 nGpus 1 minBytes 8\n", test) +
         ranks_of(0, gpus - 1) + kColumns + rows_of(test, gpus) + kFooter;
}

std::vector<LoggedRun> runs_in(const std::string& text, std::optional<CollectiveKind> kind = {},
                               std::optional<int> gpus = {}) {
  static const System rack = load_system("gb200-nvl72", {});
  return logged_runs(
      read_nccl_tests_log(text, "log"), rack,
      {.source = "log", .kind = kind, .gpus = gpus, .smallest_bytes = 1, .largest_bytes = 1L << 40});
}

/// "all_reduce 8 x2; ..." for the collective, the GPUs and the readings of each run, or else why there is
/// none.
std::string reading_of(const std::string& text, std::optional<CollectiveKind> kind = {},
                       std::optional<int> gpus = {}) {
  std::vector<std::string> runs;
  const std::string refused = refusal([&] {
    for (const LoggedRun& run : runs_in(text, kind, gpus)) {
      const std::optional<Experiment>& found = run.experiment;
      runs.push_back(found ? fmt::format("{} {} x{}", found->name(), found->gpus, found->readings.size())
                           : run.left_out_because);
    }
  });
  return runs.empty() ? refused : join(runs, "; ");
}

TEST(NcclTestsLog, EverySampleGivesItsRowsAndItsRun) {
  SKIP_WITHOUT_SAMPLES();
  for (const auto& [name, reading, last_time_us] :
       {std::tuple("a100x8_all_gather_no_redop_column.log", "all_gather 8 x29", 33646.0),
        {"dgx2x12_broadcast_root_column.log", "broadcast 12 x31", 70321.0},
        {"h100x8_all_reduce_v2.21.1.log", "all_reduce 8 x30", 15682.0},
        {"v100x8_all_reduce_2019.log", "all_reduce 8 x25", 1818.8}}) {
    const std::string text = read_file(sample_path("nccl-tests") / name);
    const auto kind = contains(name, "gather") ? std::optional(CollectiveKind::AllGather) : std::nullopt;
    EXPECT_EQ(reading_of(text, kind), reading);
    const Experiment experiment = runs_in(text, kind).at(0).experiment.value();
    EXPECT_EQ(experiment.launch, Launch::SingleThread);
    EXPECT_NEAR(experiment.readings.back().measured_us / last_time_us, 1, 1e-3) << name;
  }
}

TEST(NcclTestsLog, RowsAloneTellWhatTheyCanAndAskForTheRest) {
  for (int gpus = 2; gpus <= 72; ++gpus) {
    for (const std::string test : {"all_reduce", "reduce_scatter", "alltoall"})
      EXPECT_EQ(reading_of(rows_of(test, gpus)), fmt::format("{} {} x2", test, gpus));
  }
  EXPECT_THAT(reading_of(rows_of("all_gather", 8)), HasSubstr("all_gather or alltoall; give --collective"));
  EXPECT_EQ(reading_of(rows_of("all_gather", 8), CollectiveKind::AllGather), "all_gather 8 x2");
  for (const std::string test : {"broadcast", "reduce", "sendrecv"}) {
    EXPECT_THAT(reading_of(rows_of(test, 8)), HasSubstr("give -g")) << test;
    EXPECT_EQ(reading_of(rows_of(test, 8), {}, 8), test + " 8 x2");
  }
  EXPECT_THAT(reading_of(rows_of("all_reduce", 8, {8, 16})), HasSubstr("give -"));
  EXPECT_THAT(reading_of(rows_of("gather", 8)), HasSubstr("gather or scatter, which is not modelled"));
  EXPECT_THAT(reading_of(rows_of("all_reduce", 1)), HasSubstr("one GPU"));
}

TEST(NcclTestsLog, WhatTheTextOrTheUserSaysMustFitTheRows) {
  EXPECT_THAT(reading_of(whole_run("all_reduce", 8), CollectiveKind::AllGather),
              HasSubstr("not of all_gather"));
  EXPECT_THAT(reading_of(rows_of("broadcast", 2), CollectiveKind::AllReduce), HasSubstr("not of all_reduce"));
  EXPECT_THAT(reading_of(rows_of("all_reduce", 72), {}, 64), HasSubstr("on 72 GPUs, not on 64"));
  EXPECT_THAT(reading_of(whole_run("broadcast", 8), {}, 4), HasSubstr("on 8 GPUs, not on 4"));
  EXPECT_THAT(
      reading_of("# Collective test starting: all_gather_perf\n" + ranks_of(0, 7) + rows_of("all_reduce", 8)),
      HasSubstr("busbw is 1.750 times algbw; expected 0.875"));
  EXPECT_EQ(reading_of("I ran all_gather_perf -g 4 before, and now this:\n" + rows_of("all_reduce", 8)),
            "all_reduce 8 x2");
}

TEST(NcclTestsLog, TheGpusComeFromWhereverTheTextHasThem) {
  const std::string rows = rows_of("broadcast", 16);
  for (const std::string& head : std::vector<std::string>{
           ranks_of(0, 1) + "[...]\n" + ranks_of(15, 15), "# nThread 2 nGpus 8 minBytes 8\n",
           "root@tray0:~# ./build/broadcast_perf -b 1M -g16\n",
           "$ mpirun -np 4 -H a,b \\\n  /opt/broadcast_perf_mpi -n 100 \\\n  --ngpus=4\n",
           "$ srun -N 4 --ntasks-per-node=4 broadcast_perf -g 1\n",
           "# nThread 1 nGpus 4\ntray0:7:7 [0] NCCL INFO comm 0x1 rank 0 nranks 16 cudaDev 0\n"})
    EXPECT_EQ(reading_of(head + rows), "broadcast 16 x2") << head;
  EXPECT_THAT(reading_of(ranks_of(0, 1) + "...\n" + rows), HasSubstr("give -g"));
  EXPECT_EQ(reading_of(ranks_of(0, 3) + rows_of("all_reduce", 16)), "all_reduce 16 x2");
  EXPECT_EQ(reading_of("== AllGather ==\n" + rows_of("all_gather", 16)), "all_gather 16 x2");
}

TEST(NcclTestsLog, RunsStayApartWhateverLiesBetweenThem) {
  const std::string first = rows_of("all_reduce", 8);
  const std::string both = "all_reduce 8 x2; all_reduce 8 x2";
  EXPECT_EQ(reading_of(first + first), both);
  EXPECT_EQ(reading_of(whole_run("all_reduce", 8) + whole_run("all_reduce", 8)), both);
  EXPECT_EQ(reading_of(kColumns + first + "and after the reboot:\n" + first), both);
  EXPECT_EQ(reading_of(rows_of("all_reduce", 4, {1 << 28}) + rows_of("all_reduce", 8, {1 << 30})),
            "all_reduce 4 x1; all_reduce 8 x1");
  EXPECT_EQ(reading_of("$ all_gather_perf\n" + rows_of("all_gather", 8, {1 << 28}) + "$ alltoall_perf\n" +
                       rows_of("alltoall", 8, {1 << 30})),
            "all_gather 8 x1; alltoall 8 x1");
  // -r all and -N go through the sizes again under one header, and a repeated size keeps each of its times.
  EXPECT_EQ(
      reading_of(ranks_of(0, 3) + rows_of("broadcast", 4) + rows_of("broadcast", 4, {1 << 20, 1 << 30}, 1)),
      "broadcast 4 x2; broadcast 4 x2");
  EXPECT_EQ(reading_of(kColumns + rows_of("all_reduce", 8, {1 << 30, 1 << 30, 1 << 30})), "all_reduce 8 x3");
  EXPECT_EQ(reading_of(whole_run("broadcast", 4) + whole_run("broadcast", 8), {}, 8),
            "is a run of broadcast on 4 GPUs, not on 8; broadcast 8 x2");
}

TEST(NcclTestsLog, HostsThatPrintAtOnceEachHaveARun) {
  const std::string first = whole_run("all_reduce", 4);
  const std::string second = whole_run("alltoall", 4);
  std::string mixed = "```\n";
  for (std::size_t n = 0; n < lines_of(first).size(); ++n)
    mixed += fmt::format("node01: {}\r\nnode02: {}\r\n", lines_of(first)[n], lines_of(second)[n]);
  EXPECT_EQ(reading_of(mixed + "```\n"), "all_reduce 4 x2; alltoall 4 x2");
  EXPECT_THAT(runs_in(mixed).at(1).title, HasSubstr("Run 2 of 2, from line 3, node02"));
}

TEST(NcclTestsLog, SurvivesPrefixesMessagesAndARootThatLooksLikeATime) {
  const std::vector<LoggedRun> runs = runs_in(
      "\xEF\xBB\xBF# Collective test starting: reduce_perf\r\n"
      " 0: # nThread 4 nGpus 1 minBytes 8\r\n"
      "node:77:77 [0] NCCL INFO NCCL_ALGO set by environment to Ring\r\n"
      "[1,0]<stdout>:   65536  16384  float  sum  3  21.80  3.01  3.01  0  19.00  3.45  3.45  0\r\n"
      "   2097152  524288  float  sum  3node:77:77 [0] NCCL INFO Connected all rings\r\n"
      "node:77:78 [1] NCCL INFO 24 coll channels\r\n"
      "  40.00  52.43  52.43  0  39.00  53.77  53.77  0\r\n"
      "worker-1  | 4194304  1048576  float  sum  3  80.00  52.43  52.43  0  79.0  81.0  81.0  0.50  79.00  "
      "53.09  53.09  0"
      "  78.0  80.0  80.0  0.40  2026-04-02 07:30:02\r\n");
  ASSERT_EQ(runs.size(), 1);
  const Experiment& experiment = runs[0].experiment.value();
  EXPECT_EQ(experiment.kind, CollectiveKind::Reduce);
  EXPECT_EQ(experiment.launch, Launch::PerGpu);
  EXPECT_EQ(experiment.algorithm, Algorithm::Ring);
  const auto time_is = [](double us) { return testing::Field(&Reading::measured_us, us); };
  EXPECT_THAT(experiment.readings, ElementsAre(time_is(21.8), time_is(40), time_is(80)));
  EXPECT_EQ(runs[0].failure, "");
  EXPECT_EQ(runs[0].rows_left_out, 0);
}

TEST(NcclTestsLog, AnAllGatherOf2019HasItsBusBandwidthTwice) {
  EXPECT_EQ(
      reading_of("134217728  4194304  float  1000.0  117.44  117.44  0e+00  1000.0  117.44  117.44  0e+00\n",
                 CollectiveKind::AllGather),
      "all_gather 8 x1");
}

TEST(NcclTestsLog, RowsThatAreNotUsedAreCountedAndShown) {
  const LoggedRun run = runs_in("# nThread 1 nGpus 8 minBytes 1 maxBytes 8589934592 step: 2(factor)\n" +
                                rows_of("all_reduce", 8, {0, 1 << 20}) +
                                "2097152  524288  float  sum  -1  999.00  52.43  91.75  0\n"
                                "4194304  1048576  80.00  52.43  91.75  0\n" +
                                rows_of("all_reduce", 8, {1 << 30}) + "2147483648  536870912  float  sum  -1")
                            .at(0);
  EXPECT_EQ(run.experiment.value().readings.size(), 2);
  EXPECT_EQ(run.rows_left_out, 4);
  EXPECT_THAT(run.notes,
              ElementsAre(testing::AllOf(HasSubstr("3 rows left out"), HasSubstr("line 4: '2097152 524288")),
                          "1 row of 0 bytes left out", HasSubstr("ends at 1GiB, short of its 8GiB"),
                          HasSubstr("show that it is all_reduce")));
  EXPECT_THAT(runs_in(rows_of("all_reduce", 8) + std::string("\xff\xfe#\0 \0", 6)).at(0).notes,
              Contains(HasSubstr("another encoding: 1, the first being line 3")));
  EXPECT_THAT(
      reading_of("# size count type redop root cputime algbw busbw\n" + rows_of("all_reduce", 8, {8})),
      HasSubstr("without -C"));
  EXPECT_THAT(reading_of("op,size\nall_reduce,1M\n"), HasSubstr("log: found no row"));
}

TEST(NcclTestsLog, AFailureIsQuotedWithTheRunThatItEnded) {
  const std::string failure = "tray1: Test CUDA failure common.cu:941 'out of memory'";
  const std::vector<LoggedRun> runs =
      runs_in(whole_run("all_reduce", 8) + failure + "\n" + kColumns + rows_of("alltoall", 8) + failure +
              "\n" + kColumns + rows_of("all_reduce", 8) + "# Out of bounds values : 2 FAILED\n");
  ASSERT_EQ(runs.size(), 4);
  EXPECT_EQ(runs[0].failure, "");
  EXPECT_THAT(runs[1].left_out_because, HasSubstr(failure));
  EXPECT_THAT(runs[2].notes, Contains(HasSubstr("FAILED, at line 21: '" + failure)));
  EXPECT_EQ(runs[2].experiment.value().readings.size(), 2);
  EXPECT_THAT(runs[3].failure, HasSubstr("2 FAILED"));
  EXPECT_THAT(runs_in("1048576  262144  float  sum  -1  20.00  52.43  91.75  0  20.00  52.43  91.75  4096\n")
                  .at(0)
                  .failure,
              HasSubstr("4096"));
}

TEST(NcclTestsLog, SplitGroupsKeepTheirGpus) {
  const Experiment experiment =
      runs_in("$ mpirun -np 8 broadcast_perf\n" + ranks_of(0, 7, 2) + rows_of("broadcast", 4))
          .at(0)
          .experiment.value();
  EXPECT_EQ(experiment.gpus, 4);
  EXPECT_THAT(experiment.groups, ElementsAre(ElementsAre(0, 2, 4, 6), ElementsAre(1, 3, 5, 7)));
}

TEST(NcclTestsLog, ALogPastTheLimitsIsRefused) {
  std::string rows;
  for (int n = 0; n < 10'001; ++n) rows += "8 2 float sum -1 20.00 0.00 0.00 0\n";
  EXPECT_THAT(reading_of(kColumns + rows), HasSubstr("limit of 10000 rows"));
  EXPECT_THAT(reading_of(rows), HasSubstr("limit of 1000 runs"));
}

}  // namespace
}  // namespace nvlsim::test
