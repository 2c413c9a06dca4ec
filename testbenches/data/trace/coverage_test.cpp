// What was not understood is never taken for absent.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <random>

#include "harness.h"
#include "nvlsim/base/core/files.h"
#include "nvlsim/data/trace/formats/kernel_names.h"
#include "nvlsim/data/trace/read.h"
#include "nvlsim/data/trace/summary.h"
#include "support/refusal.h"

namespace nvlsim::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

std::pair<std::int64_t, std::int64_t> modelled_and_left_out(const Workload& workload) {
  return {workload.coverage.value().modelled.count, workload.coverage.value().left_out.count};
}

const std::string kSizedKernel =
    kernel_event("ncclDevKernel_AllReduce", 1, 100, 90, call_arguments("allreduce", 64, 64));

TEST(Coverage, OverATenthOfTheTimeIsNoPrediction) {
  const auto with_unsized = [](int duration) {
    return load_text(
               profile_of(0, 2, {kSizedKernel, kernel_event("ncclDevKernel_AllReduce", 2, 200, duration)}))
        .coverage.value();
  };
  EXPECT_FALSE(with_unsized(10).is_no_prediction());
  EXPECT_TRUE(with_unsized(11).is_no_prediction());
  EXPECT_EQ(with_unsized(30).sentence(),
            "1 of 2 communication kernels (90 us) modelled, 1 (30 us) left out: 25% of the communication");
}

TEST(Coverage, EveryProfileHasOneAndAWholeLogHasNone) {
  EXPECT_THAT(modelled_and_left_out(load_text(fixture("kineto.json"))), Pair(4, 0));  // one is a batch
  EXPECT_FALSE(load_text(fixture("nccl-log.log")).coverage);
}

TEST(Coverage, KernelsWithoutASizeAreCounted) {
  const Coverage graph = load_case("graph-allreduce.json").coverage.value();
  EXPECT_EQ(graph.modelled.recorded_time(), 1224 * kMicrosecond);
  EXPECT_EQ(graph.left_out.count, 0);
  // No GPU is named in this one.
  EXPECT_THAT(modelled_and_left_out(load_case("kineto-fused-allreduce")), Pair(1, 4));
  EXPECT_THAT(info_of_case("kineto-fused-allreduce"), HasSubstr("kernels without a size: 4 (80 us)"));
  EXPECT_THAT(summary_json(read_capture({case_path("kineto-fused-allreduce")})),
              HasSubstr(R"("left_out":{"count":4,"recorded_us":80})"));
}

TEST(Coverage, AProfileOfNothingButSuchKernelsStillHoldsCommunication) {
  EXPECT_THAT(info_of_case("graph-allreduce-only.json"), HasSubstr("one_shot_push, without a size"));
  EXPECT_THAT(info_of_case("deepep.json"), HasSubstr("kernels without a size: 8"));
  EXPECT_THAT(refusal([] { load_case("deepep.json"); }),
              AllOf(HasSubstr("no prediction"), HasSubstr("0 of 8")));
  const std::string of_jax =
      R"({"traceEvents": [{"ph": "X", "name": "ncclDevKernel_AllGather", "ts": 1, "dur": 5}]})";
  EXPECT_THAT(refusal_of_text(of_jax), HasSubstr("kernels without a size: 1"));
}

TEST(Coverage, KernelsAreToldByTheirNames) {
  for (const char* name :
       {"void vllm::cross_device_reduce_1stage<half, 8>()",
        "void tensorrt_llm::kernels::twoShotAllReduceKernel<half>()",
        "void deep_ep::intranode::dispatch<8>()", "moeA2ADispatchKernel", "ncclSymkDevKernel_AllGather_ST",
        "void userbuffers_fp16_sum_inplace_gpu_mc_rs<8>()", "Memcpy PtoP (Device -> Device)"}) {
    EXPECT_NE(classify_kernel(name).unsized, "") << name;
  }
  for (const char* name : {"small_reduce_kernel", "void at::native::vectorized_gather_kernel<16>()",
                           "triton_poi_fused_all_gather_into_tensor_mul_0",
                           "deep_ep::layout::get_dispatch_layout", "Memcpy DtoD (Device -> Device)"}) {
    EXPECT_EQ(classify_kernel(name).unsized, "") << name;
  }
}

TEST(Coverage, ACallWithoutItsKernelIsCountedAndCostsTheOtherRanksTheirs) {
  const std::string arguments = call_arguments("allreduce", 4096, 4096);
  const std::string record = host_event("record_param_comms", 10, 5, arguments);
  const Workload workload = load_files(
      {{"0.json", profile_of(0, 2, {kSizedKernel, record})},
       {"1.json", profile_of(1, 2, {kSizedKernel, record, kernel_event("ncclDevKernel", 12, 300, 5)})}});
  EXPECT_THAT(modelled_and_left_out(workload), Pair(2, 2));
  EXPECT_THAT(workload.notes, Contains(HasSubstr("calls whose kernel is not in the profile: 1")));
  // A group of one needs no kernel.
  const std::string alone = host_event("record_param_comms", 10, 5, arguments + R"("Group size": 1)");
  EXPECT_THAT(modelled_and_left_out(load_text(profile_of(0, 2, {kSizedKernel, alone}))), Pair(1, 0));
}

TEST(Coverage, EachReaderCountsWhatItDoesNotKnow) {
  const auto expect_omission = [](const std::string& text, const char* what) {
    const Workload workload = load_text(text);
    EXPECT_GT(workload.coverage.value().left_out.count, 0) << what;
    EXPECT_THAT(workload.notes, Contains(AllOf(HasSubstr("left out"), HasSubstr(what))));
  };
  expect_omission(replaced(fixture("kineto.json"), "all_to_allv", "shuffle"), "'shuffle'");
  expect_omission(replaced(fixture("kineto.json"), R"( Rank":)", R"( Peer":)"), "do not name their peer");
  expect_omission(replaced(fixture("pytorch-et.json"), "broadcast", "multicast"), "'multicast'");
  expect_omission(replaced(fixture("nccl-log.log"), "Gather:", "PutSignal:"), "'PutSignal'");
  expect_omission(fixture("nccl-inspector.log") + R"({"rma_perf": {}})", "neither coll_perf nor p2p_perf");
  expect_omission(replaced(fixture("nccl-inspector.log"), R"(_sn": 1,)", R"(_sn": 0,)"), "the log skips: 2");
  expect_omission(replaced(fixture("simai.txt"), "\n2\n", "\n1\n"), "rows after the 1");
  const std::string entry = dump_entry("all_reduce", 1, "[[8]]", "[[8]]");
  expect_omission(dump_of(2, {entry, replaced(entry, "_sizes", "_shapes")}), "records without a size");
  expect_omission(dump_of(2, {entry, dump_entry("coalesced", 2, "[]", "[]")}), "batches");
}

TEST(Coverage, ASecondRunInALogIsLeftOutAndCounted) {
  const std::string log = read_file(case_path("nccl-childcount.log"));
  const std::string other_processes = replaced(log, "node:10", "node:20");
  for (const std::string& second : {other_processes, replaced(other_processes, "0xabc", "0xdef")}) {
    const Workload workload = load_text(log + second);
    EXPECT_EQ(workload.ranks.size(), 4);
    EXPECT_THAT(modelled_and_left_out(workload), Pair(6, 6));
    EXPECT_THAT(workload.notes, Contains(HasSubstr("another run on the same GPUs: 6")));
  }
  const std::string bare =
      "h:10:1 [0] NCCL INFO AllReduce: opCount 0 count 8 datatype 0 op 0 root 0 comm 0x1 [nranks=2] stream "
      "0\n"
      "h:11:1 [1] NCCL INFO AllReduce: opCount 0 count 8 datatype 0 op 0 root 0 comm 0x1 [nranks=2] stream "
      "0\n";
  EXPECT_THAT(modelled_and_left_out(load_text(bare + replaced(bare + bare, "h:1", "h:2"))), Pair(4, 2));
  // On other GPUs it is another part of the job.
  EXPECT_EQ(load_text(log + replaced(replaced(log, "node:", "other:"), "0xabc", "0xdef")).ranks.size(), 8);

  const std::string first =
      replaced(fixture("nccl-inspector.log"), R"("pid")", R"("dump_timestamp_us": 5, "pid")");
  const std::string beside = replaced(replaced(first, "0xa1", "0xb2"), R"("pid": )", R"("pid": 1)");
  EXPECT_EQ(load_text(first + beside).ranks.size(), 4);
  EXPECT_THAT(load_text(first + replaced(beside, R"(_us": 5)", R"(_us": 9)")).notes,
              Contains(HasSubstr("another run on the same GPUs: 5")));
}

TEST(Coverage, AGroupWhoseMembersCannotBeFoundIsCounted) {
  const Workload workload =
      load_text(replaced(read_file(case_path("nccl-childcount.log")), "color 33 key 1", "color 34 key 1"));
  EXPECT_THAT(modelled_and_left_out(workload), Pair(4, 2));
}

TEST(Coverage, ALoneSendIsLeftOut) {
  const Workload workload = load_case("fr-lone-send");
  EXPECT_THAT(calls_of(workload, 1), ElementsAre("all_reduce 1048576 [0 1]", "send 1048576 [0 1]"));
  EXPECT_THAT(modelled_and_left_out(workload), Pair(4, 1));
  EXPECT_THAT(workload.notes, Contains(HasSubstr("other end was not recorded: 1")));
}

TEST(Coverage, ARankThatRecordedNothingJoinsTheOthers) {
  const std::string dump = dump_of(3, {dump_entry("all_reduce", 1, "[[8]]", "[[8]]")});
  const Workload workload = load_files({{"dump_0", dump}, {"dump_1", dump_of(3, {})}, {"dump_2", dump}});
  EXPECT_THAT(calls_of(workload, 1), ElementsAre("all_reduce 8 [0 1 2]"));
  EXPECT_THAT(workload.notes, Contains(HasSubstr("rank 1 recorded nothing")));
}

/// The entries of each rank in a random job of sends and all-reduces.
std::vector<std::vector<std::string>> random_job(std::mt19937& random, int ranks) {
  std::vector<std::vector<std::string>> entries(ranks);
  for (int sequence = 0; sequence < 40; ++sequence) {
    const std::string shape = fmt::format("[[{}]]", 1 + random() % 2);
    const auto from = random() % ranks;
    const auto to = random() % ranks;
    if (from == to) {
      for (auto& own : entries) own.push_back(dump_entry("all_reduce", sequence, shape, shape));
    } else {
      entries[from].push_back(dump_entry(fmt::format("send {}->{}", from, to), 0, shape, shape));
      entries[to].push_back(dump_entry(fmt::format("recv {}<-{}", to, from), 0, shape, shape));
    }
  }
  return entries;
}

TEST(Coverage, AnyWindowsOfAJobReplayAndEveryRecordIsAccountedFor) {
  constexpr int kRanks = 4;
  std::mt19937 random(1);
  for (int round = 0; round < 100; ++round) {
    const bool is_whole = round % 10 == 0;
    Files dumps;
    std::int64_t records = 0;
    for (std::vector<std::string> own : random_job(random, kRanks)) {
      if (!is_whole)
        own = {own.begin() + random() % (own.size() / 3), own.end() - random() % (own.size() / 3)};
      records += std::ssize(own);
      dumps.emplace_back(fmt::format("dump_{}", dumps.size()), dump_of(kRanks, own));
    }
    const Workload workload = load_files(dumps);
    std::int64_t replayed = 0;
    for (int rank = 0; rank < kRanks; ++rank) replayed += std::ssize(calls_of(workload, rank));
    EXPECT_LT(finish_time(workload, each(1)), kNever) << round;
    EXPECT_EQ(replayed + workload.coverage.value_or(Coverage{}).left_out.count, records) << round;
    EXPECT_TRUE(!is_whole || replayed == records) << round;
  }
}

}  // namespace
}  // namespace nvlsim::test
