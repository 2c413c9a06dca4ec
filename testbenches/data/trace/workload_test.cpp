// Choosing a domain, mirroring, and the traces that nvlsim writes itself.
#include <gmock/gmock.h>

#include <numeric>
#include <set>

#include "harness.h"
#include "nvlsim/data/trace/chakra_writer.h"
#include "nvlsim/data/trace/generate.h"
#include "nvlsim/data/trace/rank_list.h"
#include "nvlsim/data/trace/read.h"
#include "nvlsim/data/trace/summary.h"
#include "support/files.h"
#include "support/refusal.h"

namespace nvlsim::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr ModelStep kSmallModel{.layers = 4,
                                .hidden = 1024,
                                .kv_hidden = 256,
                                .ffn_hidden = 4096,
                                .tensor_parallel = 2,
                                .tokens = 1000,
                                .tflops = 1,
                                .memory_tbps = 1000};

/// A time that tells collectives apart.
Time by_size(const Collective& collective) { return kMicrosecond + collective.bytes * 50; }

TEST(Domain, MoreRanksThanGpusPointsToRanks) {
  const std::string trace = "op,size,ranks\nall_reduce,1M,0-15";
  EXPECT_THAT(refusal_of_text(trace),
              AllOf(HasSubstr("16 ranks"), HasSubstr("only 8 GPUs"), HasSubstr("--ranks")));
  EXPECT_THAT(refusal_of_text(trace, {.ranks = "12-19"}), HasSubstr("found rank 19"));
  EXPECT_THAT(refusal_of_text(fixture("simai.txt"), {.gpus = 4}), HasSubstr("--gpus is 4"));
  EXPECT_EQ(load_text("op,size\nall_reduce,1M", {.gpus = 3}).ranks.size(), 3);
}

TEST(Domain, KeepsWhatHappensInsideAndCountsWhatLeaves) {
  const Workload workload = load_text(
      "op,size,ranks,root\nall_reduce,16K,0-15\nalltoall,16K,0-15\nbroadcast,1K,8-11,10\nsend,3K,9 "
      "1\nsend,5K,1 9\nall_gather,4K,1 9",
      {.ranks = "8-11"});
  EXPECT_THAT(calls_of(workload, 1), ElementsAre("all_reduce 16384 [0 1 2 3]", "alltoall 4096 [0 1 2 3]",
                                                 "broadcast 1024 [0 1 2 3] root 2"));
  // One hop of the ring carries 2 x 15/16 x 16; four ranks send 12 each; 3 are sent; and half of 4 is
  // gathered.
  EXPECT_THAT(workload.notes, ElementsAre(HasSubstr("83 KiB of traffic left")));
}

TEST(Domain, AnUnevenAllToAllKeepsItsSplitsInside) {
  const Workload workload = load_text(fixture("pytorch-et.json"), {.ranks = "2-3"});
  EXPECT_THAT(workload.collectives[0].splits, ElementsAre(48, 64, 32, 48));
  // Of the all-to-all 16 + 32 and 64 + 16; the broadcast's 400; and each rank's all-gather share of 32.
  EXPECT_THAT(workload.notes.back(), HasSubstr("592 B of traffic left"));
}

class Mirroring : public testing::Test {
 protected:
  /// Replays a generated job from the files of only some of its ranks.
  Workload from_ranks(const ModelStep& model, const std::vector<int>& present,
                      const std::string& domain = {}) {
    whole_ = generate_step(model);
    write_chakra(whole_, folder_.path());
    TraceRequest request{.ranks = domain};
    for (const int rank : present)
      request.paths.push_back(folder_.path() / ("trace." + std::to_string(rank) + ".et"));
    return load_workload(request);
  }

  ScratchFolder folder_;
  Workload whole_;
};

TEST_F(Mirroring, AnyRanksOfATensorAndDataParallelJobGiveTheWhole) {
  ModelStep model = kSmallModel;
  model.data_parallel = 4;
  for (const std::vector<int>& present : {std::vector{0}, {5}, {0, 1}, {1, 2, 7}}) {
    const Workload mirrored = from_ranks(model, present);
    for (int rank = 0; rank < 8; ++rank) EXPECT_EQ(calls_of(mirrored, rank), calls_of(whole_, rank));
    EXPECT_EQ(finish_time(mirrored, by_size), finish_time(whole_, by_size));
    EXPECT_THAT(mirrored.notes, ElementsAre(HasSubstr("mirrored from")));
  }
}

TEST_F(Mirroring, APipelineStageStandsOnlyForItself) {
  ModelStep model = kSmallModel;
  model.pipeline_parallel = 2;
  EXPECT_THAT(refusal([&] { from_ranks(model, {0}); }), HasSubstr("pipeline stage"));
  EXPECT_EQ(from_ranks(model, {0}, "0-1").ranks.size(), 2);
  const Workload mirrored = from_ranks(model, {0, 2});
  EXPECT_EQ(calls_of(mirrored, 3), calls_of(whole_, 3));
}

TEST(Convert, WhatIsWrittenReplaysTheSame) {
  const ScratchFolder folder;
  for (const std::string& text : {fixture("kineto.json"), fixture("simai.txt"), fixture("nccl-log.log"),
                                  fixture("pytorch-et.json"), fixture("msccl.xml")}) {
    const Workload original = load_text(text);
    write_chakra(original, folder.path());
    const Workload copy = load_workload({.paths = {folder.path()}});
    ASSERT_EQ(copy.ranks.size(), original.ranks.size());
    for (int rank = 0; rank < std::ssize(copy.ranks); ++rank)
      EXPECT_EQ(calls_of(copy, rank), calls_of(original, rank));
    for (std::size_t i = 0; i < copy.collectives.size(); ++i) {
      EXPECT_EQ(copy.collectives[i].splits, original.collectives[i].splits);
      EXPECT_EQ(copy.collectives[i].recorded_time, original.collectives[i].recorded_time);
    }
    EXPECT_EQ(finish_time(copy, by_size), finish_time(original, by_size));
  }
}

TEST(Convert, KeepsSharesCopyEnginesAndWhatWasLeftOut) {
  const auto converted = [](const char* name) {
    const ScratchFolder folder;
    write_chakra(load_case(name), folder.path());
    return load_workload({.paths = {folder.path()}});
  };
  EXPECT_THAT(converted("kineto-allgatherv").collectives[0].shares,
              ElementsAre(1 << 20, 2 << 20, 3 << 20, 4 << 20));
  EXPECT_TRUE(converted("kineto-copy-engine").collectives[1].by_copy_engine);
  EXPECT_EQ(converted("kineto-fused-allreduce").coverage.value().sentence(),
            load_case("kineto-fused-allreduce").coverage.value().sentence());
}

TEST(Convert, SaysWhatAstraSimCannotRun) {
  EXPECT_THAT(
      chakra_notes(load_case("convert.csv")),
      ElementsAre(HasSubstr("cannot run a reduce"), HasSubstr("1 ns"), HasSubstr("whole microseconds")));
  EXPECT_THAT(chakra_notes(load_case("fenced.csv")), ElementsAre());
}

TEST(Generate, ComputeIsSixOperationsForEachWeightAndToken) {
  const double weights = 4 * (2 * 1024 * (1024 + 256) + 3 * 1024 * 4096);
  const double expected_ps = 6 * weights * 1000 / 2;
  const Workload workload = generate_step(kSmallModel);
  EXPECT_NEAR(static_cast<double>(finish_time(workload, each(0))), expected_ps, expected_ps * 1e-4);
  EXPECT_EQ(calls_of(workload, 0), std::vector<std::string>(16, "all_reduce 2048000 [0 1]"));
}

TEST(Generate, DecodingTakesTheTimeToReadTheWeights) {
  // Llama 3 70B has 68.45e9 weights without its embeddings.
  const Time time = finish_time(generate_step({.is_training = false, .tokens = 1}), each(0));
  EXPECT_NEAR(in_units(time, kSecond), 2 * 68.45e9 / 8 / 2.5e12, 1e-5);
}

TEST(Generate, APipelineHasTheBubbleOfOneForwardOneBackward) {
  ModelStep model = kSmallModel;
  model.microbatches = 6;
  const auto alone = static_cast<double>(finish_time(generate_step(model), each(0)));
  model.pipeline_parallel = 4;
  EXPECT_NEAR(static_cast<double>(finish_time(generate_step(model), each(0))) / alone,
              (6.0 + 4 - 1) / (6 * 4), 1e-4);
}

TEST(Generate, AStepPastTheLimitsIsRefusedBeforeItIsMade) {
  const auto refusal_of = [](const ModelStep& model) { return refusal([&] { generate_step(model); }); };
  // Their splits would take 43 GB.
  EXPECT_THAT(
      refusal_of({.experts = 4096, .tensor_parallel = 1, .data_parallel = 4096, .expert_parallel = 4096}),
      HasSubstr("more splits in all than the limit"));
  // Only the gradients and the weights take this one past the limit.
  EXPECT_THAT(refusal_of({.layers = 1024, .data_parallel = 512}), HasSubstr("limit of 16777216"));
}

TEST(Limits, TheFirstFileOfAChakraTraceShowsThatTheWholeIsTooLarge) {
  constexpr int kMembers = 4096;
  const auto refusal_of = [](const Collective& collective, int calls, const std::string& ranks = "") {
    const ScratchFolder folder;
    write_chakra({.groups = {rank_range(kMembers)},
                  .collectives = {collective},
                  .ranks = {std::vector<Step>(calls, {.collective = 0})}},
                 folder.path());
    std::filesystem::copy(folder.path() / "trace.0.et", folder.path() / "trace.1.et");
    std::filesystem::resize_file(folder.path() / "trace.1.et", 40);
    return refusal([&] { load_workload({.paths = {folder.path()}, .ranks = ranks}); });
  };
  const Collective plain{.kind = CollectiveKind::AllReduce, .bytes = 1024};
  const Collective uneven{
      .kind = CollectiveKind::AllToAll, .bytes = kMembers, .splits = std::vector<std::int64_t>(kMembers, 1)};
  EXPECT_THAT(refusal_of(plain, 4097), HasSubstr("limit of 16777216"));
  EXPECT_THAT(refusal_of(uneven, 9), HasSubstr("more splits in all than the limit"));
  // These get as far as the second file.
  EXPECT_THAT(refusal_of(plain, 4096), HasSubstr("truncated"));
  EXPECT_THAT(refusal_of(uneven, 8), HasSubstr("truncated"));
  EXPECT_THAT(refusal_of(uneven, 9, "0-7"), HasSubstr("truncated"));
}

TEST(Generate, ExpertsGetEveryTokenAndSendItBack) {
  ModelStep model = kSmallModel;
  model.experts = 8;
  model.top_k = 2;
  model.expert_skew = 1;
  model.tensor_parallel = 1;
  model.data_parallel = model.expert_parallel = 4;
  const Workload workload = generate_step(model);
  const std::vector<std::int64_t>& out = workload.collectives[0].splits;
  const std::vector<std::int64_t>& back = workload.collectives[1].splits;
  ASSERT_EQ(out.size(), 16);
  EXPECT_EQ(std::reduce(out.begin(), out.begin() + 4), 1000 * 2 * 1024 * 2);
  EXPECT_GT(std::set(out.begin(), out.end()).size(), 1);
  for (int i = 0; i < 16; ++i) EXPECT_EQ(out[i], back.at(i % 4 * 4 + i / 4));
  model.expert_parallel = 3;
  EXPECT_THAT(refusal([&] { generate_step(model); }), HasSubstr("--ep is 3; expected a divisor of --dp"));
}

TEST(Examples, AllFitOneHost) {
  const auto example = [](const std::string& name) {
    return load_workload({.paths = {project_path("traces/" + name)}, .system_gpus = 8});
  };
  EXPECT_EQ(finish_time(example("chakra-step"), by_size), finish_time(example("training-step.csv"), by_size));
  for (const char* name : {"dense-70b-step.tar.gz", "moe-step.tar.gz", "decode-70b-step.tar.gz"}) {
    EXPECT_EQ(example(name).ranks.size(), 8) << name;
  }
}

TEST(Summary, GivesWholeBuffersAndAdmitsAnUnknownJobSize) {
  Input input("typed", "op,size\nall_gather,1K\nall_gather,2K\nsendrecv,5");
  const Capture capture = read_capture(input);
  EXPECT_EQ(
      summary_json(capture),
      R"({"format":"csv","world_size":null,"ranks":[{"rank":0,"ops":{"all_gather":{"count":2,"bytes":3072},)"
      R"("sendrecv":{"count":1,"bytes":5}}}]})"
      "\n");
  EXPECT_THAT(summary_text(capture), AllOf(HasSubstr("size not recorded"), HasSubstr("3 KiB")));
}

}  // namespace
}  // namespace nvlsim::test
