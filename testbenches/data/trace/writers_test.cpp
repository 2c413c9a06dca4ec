// What today's NCCL, PyTorch and torchcomms write, going by their sources.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <span>

#include "harness.h"
#include "nvlsim/base/core/files.h"

namespace nvlsim::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

constexpr std::int64_t kMiB = 1 << 20;

/// The profiles of a job, from the events of each rank.
Workload load_profiles(const std::vector<std::vector<std::string>>& ranks) {
  Files files;
  for (int rank = 0; rank < std::ssize(ranks); ++rank)
    files.emplace_back(fmt::format("{}.json", rank),
                       profile_of(rank, static_cast<int>(ranks.size()), ranks[rank]));
  return load_files(files);
}

Workload load_dumps(const std::vector<std::vector<std::string>>& ranks) {
  Files files;
  for (const auto& entries : ranks)
    files.emplace_back(fmt::format("dump_{}", files.size()),
                       dump_of(static_cast<int>(ranks.size()), entries));
  return load_files(files);
}

std::string nccl_kernel(const std::string& arguments, int start = 100, int duration = 10) {
  return kernel_event("ncclDevKernel_Generic", start - 1, start, duration, arguments);
}

TEST(NcclLog, SplitsAreToldApartWhateverTheirCounterIsCalled) {
  const std::string log = read_file(case_path("nccl-childcount.log"));
  for (const Workload& workload :
       {load_case("nccl-childcount.log"), load_case("nccl-splitcount.log"),
        load_text(replaced(replaced(log, "childCount", "births"), "opCount", "n"))}) {
    EXPECT_THAT(calls_of(workload, 0), ElementsAre("all_reduce 4096 [0 1]", "all_reduce 16777216 [0 2]"));
    EXPECT_THAT(calls_of(workload, 3), ElementsAre("all_reduce 16777216 [1 3]"));
  }
}

TEST(Inspector, SaysThatSmallOperationsAreDroppedUnlessItHoldsOne) {
  const std::string log = fixture("nccl-inspector.log");
  EXPECT_THAT(load_text(log).notes, Not(Contains(HasSubstr("8192"))));
  EXPECT_THAT(load_text(replaced(log, "4096", "9000")).notes,
              Contains(HasSubstr("NCCL_INSPECTOR_DUMP_MIN_SIZE_BYTES")));
}

TEST(Kineto, PipelinePeersAreGlobalRanks) {
  const Workload workload = load_case("kineto-pp");
  EXPECT_THAT(calls_of(workload, 2), ElementsAre("send 1048576 [0 2]"));
  EXPECT_THAT(calls_of(workload, 1), ElementsAre("send 1048576 [1 3]"));
}

TEST(Kineto, RankIsTheRoot) {
  EXPECT_THAT(calls_of(load_case("kineto-root"), 0), ElementsAre("broadcast 1048576 [0 1 2 3] root 3"));
  EXPECT_THAT(info_of_case("kineto-root"), AllOf(HasSubstr("root 3"), Not(HasSubstr("names no root"))));
  // Unless each rank names itself, as with torchcomms' ncclx.
  const Workload own = load_profiles({{nccl_kernel(call_arguments("broadcast", 8, 8, R"("Rank": 0)"))},
                                      {nccl_kernel(call_arguments("broadcast", 8, 8, R"("Rank": 1)"))}});
  EXPECT_THAT(own.notes, Contains(HasSubstr("names no root")));
}

TEST(Kineto, ACopyEngineCollectiveSpansItsCopies) {
  const Workload workload = load_case("kineto-copy-engine");
  EXPECT_THAT(calls_of(workload, 0), ElementsAre("all_reduce 1048576 [0 1]", "all_gather 134217728 [0 1]"));
  EXPECT_FALSE(workload.collectives[0].by_copy_engine);
  EXPECT_TRUE(workload.collectives[1].by_copy_engine);

  const std::string record = host_event("record_param_comms", 1, 9, call_arguments("all_gather", 8, 16));
  const std::string copy = kernel_event("Memcpy DtoD", 3, 120, 5);
  const Collective copied =
      load_text(profile_of(0, 2, {record, kernel_event("Memcpy PtoP", 2, 100, 10), copy})).collectives.at(0);
  EXPECT_EQ(copied.recorded_time, 25 * kMicrosecond);
  // The list form copies its output after NCCL's kernel.
  const Collective listed =
      load_text(profile_of(0, 2, {record, copy, kernel_event("ncclDevKernel", 2, 100, 10)}))
          .collectives.at(0);
  EXPECT_FALSE(listed.by_copy_engine);
  EXPECT_EQ(listed.recorded_time, 10 * kMicrosecond);
}

TEST(Kineto, ACallCountsOnceHoweverManyKernelsItHas) {
  const std::string arguments = call_arguments("allreduce_coalesced", 8, 8);
  EXPECT_THAT(calls_of(load_text(profile_of(0, 2,
                                            {host_event("record_param_comms", 90, 40, arguments),
                                             nccl_kernel(arguments, 100), nccl_kernel(arguments, 110)})),
                       0),
              ElementsAre("all_reduce 8 [0 1]"));
}

TEST(Kineto, ACoalescedKernelCarriesTheCallsBeforeIt) {
  const Workload workload =
      load_text(profile_of(0, 2,
                           {host_event("record_param_comms", 1, 2, call_arguments("broadcast", 8, 8)),
                            host_event("record_param_comms", 4, 2, call_arguments("allreduce", 16, 16)),
                            host_event("nccl:coalesced", 90, 20), nccl_kernel("")}));
  EXPECT_THAT(calls_of(workload, 0), ElementsAre("broadcast 8 [0 1]", "all_reduce 16 [0 1]"));
  EXPECT_EQ(workload.recorded_time, 10 * kMicrosecond);
}

TEST(Kineto, UnevenSharesComeFromAllRanksOrFromTheShapes) {
  const Workload workload = load_case("kineto-allgatherv");
  EXPECT_THAT(calls_of(workload, 0), ElementsAre("all_gather 10485760 [0 1 2 3]"));
  EXPECT_THAT(workload.collectives[0].shares, ElementsAre(kMiB, 2 * kMiB, 3 * kMiB, 4 * kMiB));
  EXPECT_THAT(info_of_case("kineto-allgatherv"), HasSubstr("10 MiB   uneven"));
  EXPECT_THAT(load_case("kineto-allgatherv/rank0.json").notes, Contains(HasSubstr("uneven all-gathers")));

  const Workload scattered = load_profiles({{nccl_kernel(call_arguments("reduce_scatter", 2 * 8, 8))},
                                            {nccl_kernel(call_arguments("reduce_scatter", 2 * 24, 24))}});
  EXPECT_THAT(scattered.collectives[0].shares, ElementsAre(8, 24));

  const auto part = [](int start, int bytes) {
    return host_event("nccl:_broadcast_oop", start, 1,
                      fmt::format(R"("Input Dims": [[{}]], "Input type": ["char"])", bytes));
  };
  const std::string record = host_event("record_param_comms", 90, 20, call_arguments("all_gather", 8, 16));
  EXPECT_THAT(
      load_text(profile_of(0, 2, {record, part(92, 8), part(94, 24), nccl_kernel("")})).collectives[0].shares,
      ElementsAre(8, 24));
  // One tensor cannot be gathered unevenly.
  EXPECT_THAT(refusal_of_files(
                  {{"0.json", profile_of(0, 2, {nccl_kernel(call_arguments("_allgather_base", 8, 16))})},
                   {"1.json", profile_of(1, 2, {nccl_kernel(call_arguments("_allgather_base", 9, 18))})}}),
              HasSubstr("disagree"));
}

TEST(Kineto, SplitsThatAreCutShortFollowWhatEachRankReceived) {
  const std::string cut = R"("In split size": "[1, ..., 2]")";
  const Workload workload = load_profiles({{nccl_kernel(call_arguments("all_to_allv", 40, 90, cut))},
                                           {nccl_kernel(call_arguments("all_to_allv", 80, 30, cut))}});
  EXPECT_THAT(workload.collectives[0].splits, ElementsAre(30, 10, 60, 20));
  EXPECT_THAT(workload.notes, Contains(HasSubstr("in proportion")));
}

TEST(Torchcomms, ItsNamesAndListsAreRead) {
  EXPECT_THAT(std::span(load_case("kineto-torchcomms").collectives[0].splits).first(4),
              ElementsAre(64 * kMiB, 1024, 1024, 1024));
  EXPECT_THAT(info_of_case("kineto-torchcomms"), HasSubstr("uneven"));
  const auto lists = [](const char* input, const char* output) {
    return fmt::format(
        R"("Group size": 2, "Process Group Name": "tp", "Process Group Ranks": "[]", "In split size": "{}", "Out split size": "{}")",
        input, output);
  };
  const std::vector events{
      nccl_kernel(call_arguments("all_gather", 16, 8, lists("[8, 8]", "[8]")), 100),
      nccl_kernel(call_arguments("all_gather_v", 32, 8, lists("[8, 24]", "[8]")), 200),
      nccl_kernel(call_arguments("all_gather_single", 4, 8, lists("[4]", "[8]")), 300),
      nccl_kernel(call_arguments("all_to_all_v_single", 6, 6, lists("[6]", "[6]")), 400)};
  // It lists no members, but two ranks use a group of two.
  const Workload workload =
      load_files({{"1.json", profile_of(1, 4, events)}, {"3.json", profile_of(3, 4, events)}});
  EXPECT_THAT(calls_of(workload, 1), ElementsAre("all_gather 16 [1 3]", "all_gather 32 [1 3]",
                                                 "all_gather 8 [1 3]", "alltoall 6 [1 3]"));
  EXPECT_THAT(workload.notes, Contains(HasSubstr("equal shares are assumed")));
  EXPECT_THAT(refusal_of_text(profile_of(1, 4, events)), HasSubstr("give the files of all its members"));
}

TEST(ExecutionTrace, InputsMayBeNested) {
  EXPECT_THAT(calls_of(load_case("et-reduce-scatter-list"), 0),
              ElementsAre("reduce_scatter 4194304 [0 1 2 3]"));
}

TEST(FlightRecorder, AnAllToAllOfListsKeepsItsSizes) {
  EXPECT_EQ(load_case("fr-uneven-alltoall").collectives[0].splits,
            load_case("kineto-uneven-alltoall").collectives[0].splits);
}

TEST(FlightRecorder, TheRootOfAGatherOrScatterIsTheRankWithTheList) {
  EXPECT_THAT(calls_of(load_case("fr-gather"), 1),
              ElementsAre("all_reduce 1048576 [0 1 2 3]", "alltoall 4194304 [0 1 2 3]"));
  EXPECT_THAT(info_of_case("fr-gather"), HasSubstr("4 MiB   gather, root 0"));
  // PyTorch records the share as the input of both.
  const Workload workload = load_dumps(
      {{dump_entry("gather", 1, "[[8]]", "[[0]]"), dump_entry("scatter", 2, "[[8]]", "[[0]]")},
       {dump_entry("gather", 1, "[[8]]", "[[8], [8]]"), dump_entry("scatter", 2, "[[8]]", "[[8], [8]]")}});
  EXPECT_THAT(workload.collectives[0].splits, ElementsAre(0, 8, 0, 8));
  EXPECT_THAT(workload.collectives[1].splits, ElementsAre(0, 0, 8, 8));
}

TEST(FlightRecorder, ABatchOfBroadcastsIsOneUnevenAllGather) {
  const std::vector entries{
      dump_entry("_broadcast_oop", 1, "[[8]]", "[[8]]"), dump_entry("_broadcast_oop", 1, "[[24]]", "[[24]]"),
      dump_entry("ALLGATHER_coalesced", 1, "[]", "[]"), dump_entry("all_reduce", 2, "[[4]]", "[[4]]")};
  EXPECT_THAT(calls_of(load_dumps({entries, entries}), 0),
              ElementsAre("all_gather 32 [0 1]", "all_reduce 4 [0 1]"));
  // The ring buffer may begin within the batch.
  EXPECT_THAT(calls_of(load_dumps({entries, {entries.begin() + 1, entries.end()}}), 0),
              ElementsAre("all_reduce 4 [0 1]"));
}

TEST(StartTimes, ALateRankKeepsTheOthersWaiting) {
  const Workload workload = load_case("ranks-start-apart");
  EXPECT_EQ(workload.recorded_time, 9510 * kMicrosecond);
  EXPECT_EQ(finish_time(workload, as_recorded), 9510 * kMicrosecond);
  EXPECT_THAT(workload.notes, Contains(HasSubstr("5 ms apart")));
}

TEST(StartTimes, ClocksThatDisagreeAreNotBelieved) {
  const std::string early = read_file(case_path("ranks-start-apart/rank0.json"));
  const std::string late = read_file(case_path("ranks-start-apart/rank1.json"));
  for (const char* base : {"3000000", "-9000000", "1700000000000000000"}) {
    const std::string shifted =
        replaced(late, R"("schemaVersion": 1)", fmt::format(R"("baseTimeNanoseconds": {})", base));
    const Workload workload = load_files({{"0.json", early}, {"1.json", shifted}});
    EXPECT_EQ(finish_time(workload, as_recorded), 9510 * kMicrosecond) << base;
    EXPECT_THAT(workload.notes, Contains(HasSubstr("clocks disagree"))) << base;
  }
}

}  // namespace
}  // namespace nvlsim::test
