// Other people's traces, against the totals that their index gives.
#include <gmock/gmock.h>

#include <algorithm>

#include "harness.h"
#include "nvlsim/base/core/files.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"
#include "nvlsim/data/trace/msccl.h"
#include "nvlsim/data/trace/read.h"
#include "support/files.h"
#include "support/refusal.h"

namespace nvlsim::test {
namespace {

using testing::HasSubstr;
using Totals = std::map<std::string_view, std::pair<std::int64_t, std::int64_t>>;  // count and bytes

struct Sample {
  std::string name;
  std::string format;
  std::string truth;
};

std::string trace(const std::string& name) { return sample_path("traces/" + name); }

std::vector<Sample> samples() {
  std::vector<Sample> all;
  const std::string index = read_file(trace("INDEX.tsv"));
  for (const std::string_view line : split(index, '\n')) {
    const std::vector<std::string_view> cells = split(line, '\t');
    if (cells.size() < 8 || cells[0] == "path") continue;
    all.push_back({std::string(cells[0]), std::string(split(cells[1], ' ')[0]), std::string(cells[7])});
  }
  return all;
}

std::int64_t number_after(std::string_view text, std::string_view key) {
  return std::stoll(std::string(text.substr(text.find(key) + key.size())));
}

/// Adds up every "NAME n=1 bytes=2" that is about all files.
Totals indexed_totals(const Sample& sample) {
  Totals totals;
  for (const std::string_view section : split(sample.truth, '|')) {
    if (section.find("first file:") != std::string_view::npos) continue;
    const std::vector<std::string_view> words = split(section, ' ');
    for (std::size_t i = 0; i + 2 < words.size(); ++i) {
      if (!words[i + 1].starts_with("n=") || words[i] == "TOTAL") continue;
      std::string_view name = split(words[i], ':').back();
      name = name.substr(0, std::min(name.find("_DP_EP"), name.find("_EP")));
      auto& [count, bytes] =
          totals[name_of(operation_named(name == "multimem_all_reduce" ? "all_reduce" : name).value())];
      count += number_after(words[i + 1], "n=");
      bytes += number_after(words[i + 2], "bytes=");
    }
  }
  return totals;
}

TEST(Samples, GiveTheTotalsOfTheirIndex) {
  SKIP_WITHOUT_SAMPLES();
  ASSERT_GE(samples().size(), 35);
  for (const Sample& sample : samples()) {
    SCOPED_TRACE(sample.name);
    const Capture capture = read_capture({trace(sample.name)});
    EXPECT_EQ(capture.format, sample.format);
    if (sample.format == "msccl") continue;
    Totals stored;
    for (const auto& [number, rank] : capture.ranks) {
      for (const Call& call : rank.calls) {
        ++stored[name_of(call.operation)].first;
        stored[name_of(call.operation)].second += call.bytes;
      }
    }
    EXPECT_EQ(stored, indexed_totals(sample));
  }
}

TEST(Samples, SharesBecomeWholeBuffers) {
  SKIP_WITHOUT_SAMPLES();
  const auto bytes = [](const char* name, int rank, const char* operation) {
    const Capture capture = read_capture({trace(name)});
    return totals_of(capture, capture.ranks.at(rank))[operation].bytes;
  };
  EXPECT_EQ(bytes("chakra/astra-all_gather-8", 0, "all_gather"), 8'388'608);
  EXPECT_EQ(bytes("chakra/astra-reduce_scatter-8", 0, "reduce_scatter"), 1'048'576);
  EXPECT_EQ(bytes("chakra/subgroups-8", 4, "all_gather"), (4 * 8 + 4) << 20);
  EXPECT_EQ(bytes("kineto/inference-8xb200-rank0.json.gz", 0, "all_gather"),
            201'088 * 2);  // its output tensor
  EXPECT_EQ(bytes("nccl-log/torchtitan-tp2", 0, "reduce_scatter"), 2 * 2'097'152 * 4);
  EXPECT_EQ(bytes("nccl-inspector/readme-records.log", 4, "reduce_scatter"), 8LL << 31);
}

TEST(Samples, AlgorithmsSendWhatTheirIndexSays) {
  SKIP_WITHOUT_SAMPLES();
  for (const Sample& sample : samples()) {
    if (sample.format != "msccl") continue;
    std::int64_t sent = 0;
    for (const Collective& send : msccl_workload(read_msccl(trace(sample.name)), 1 << 20).collectives)
      sent += send.bytes;
    EXPECT_EQ(sent, number_after(sample.truth, "wire_bytes=") << 20) << sample.name;
  }
}

TEST(Samples, ReplayOrSayWhyNot) {
  SKIP_WITHOUT_SAMPLES();
  const std::map<std::string, std::string> reasons{
      {"kineto/sampled-128ranks/", "rank 0's all_reduce of 107822144 bytes"},
      {"flight-recorder/megatron-16-rank0-decoded.json", "pipeline stage"},
      {"nccl-inspector/readme-records.log", "not all of their members recorded"},
      {"simai/workload_analytical.txt", "9216 ranks"},
      {"nccl-log/torchtitan-tp2/", "meets rank 1's all_gather"},
      {"nccl-log/ray-prefix-128/", "meets rank 2's all_reduce of 28266288 bytes"},
      {"nccl-log/sendrecv-hang/", "pipeline stage"}};
  for (const Sample& sample : samples()) {
    const std::string outcome = refusal([&] {
      const Workload workload = load_workload(
          {.paths = {trace(sample.name)}, .system_gpus = sample.name.ends_with(".txt") ? 8 : 128});
      EXPECT_LT(finish_time(workload, each(1)), kNever) << sample.name;
    });
    EXPECT_THAT(outcome, HasSubstr(reasons.contains(sample.name) ? reasons.at(sample.name) : "accepted"))
        << sample.name;
  }
}

TEST(Samples, OneDomainOfALargerJobReplays) {
  SKIP_WITHOUT_SAMPLES();
  for (const char* name : {"simai/workload_analytical.txt", "flight-recorder/megatron-16-gpu-error",
                           "kineto/sampled-128ranks/sampled_rank-0.json.gz"}) {
    const Workload workload = load_workload({.paths = {trace(name)}, .system_gpus = 8, .ranks = "0-3"});
    EXPECT_EQ(workload.ranks.size(), 4) << name;
    EXPECT_THAT(workload.notes.back(), HasSubstr("left this domain")) << name;
  }
}

TEST(Samples, AHungJobReplaysAlsoWhereSomeRanksRecordedNothing) {
  SKIP_WITHOUT_SAMPLES();
  constexpr std::int64_t kEntries = 289;
  const std::string folder = trace("flight-recorder/megatron-16-gpu-error");
  const Coverage whole = load_workload({.paths = {folder}}).coverage.value();
  EXPECT_EQ(whole.modelled.count + whole.left_out.count, kEntries);
  EXPECT_GT(whole.modelled.count, kEntries / 2);

  Files dumps;
  for (int rank = 0; rank < 16; ++rank) {
    const std::string name = "_dump_" + std::to_string(rank);
    dumps.emplace_back(name, rank % 5 == 1 ? dump_of(16, {}) : read_file(fmt::format("{}/{}", folder, name)));
  }
  const Workload workload = load_files(dumps, {.system_gpus = 16});
  EXPECT_LT(finish_time(workload, each(1)), kNever);
  EXPECT_THAT(calls_of(workload, 1), testing::Contains("all_gather 83886080 [0 1]"));
}

TEST(Samples, RanksThatStartApartTakeTheirRecordedTime) {
  SKIP_WITHOUT_SAMPLES();
  const Workload workload = load_workload({.paths = {trace("kineto/dlrm-8xv100")}});
  // From the first kernel of ranks 1 and 3 to the last of rank 4. The longest span on one rank is 18.85 ms.
  EXPECT_NEAR(in_units(workload.recorded_time.value(), kMillisecond), 19.68, 0.01);
  EXPECT_NEAR(in_units(finish_time(workload, as_recorded), kMillisecond), 19.68, 0.4);
}

TEST(Samples, ProfilesAreCoveredWhole) {
  SKIP_WITHOUT_SAMPLES();
  for (const auto& [name, kernels] : std::map<std::string, int>{{"dlrm-8xv100", 64},
                                                                {"ddp-2xa100-rank0.json.gz", 21},
                                                                {"inference-8xb200-rank0.json.gz", 74},
                                                                {"recsys-8xa100-rank3.json.gz", 60}}) {
    const Coverage coverage = load_workload({.paths = {trace("kineto/" + name)}}).coverage.value();
    EXPECT_EQ(coverage.modelled.count, kernels) << name;
    EXPECT_EQ(coverage.left_out.count, 0) << name;
  }
}

TEST(Samples, AProfileWithItsRecordedDurationsTakesItsRecordedTime) {
  SKIP_WITHOUT_SAMPLES();
  for (const char* name :
       {"ddp-2xa100-rank0.json.gz", "inference-8xb200-rank0.json.gz", "recsys-8xa100-rank3.json.gz"}) {
    const Workload workload = load_workload({.paths = {trace("kineto/") + name}});
    const double recorded = in_units(workload.recorded_time.value(), kMicrosecond);
    EXPECT_NEAR(in_units(finish_time(workload, as_recorded), kMicrosecond), recorded, recorded * 1e-3)
        << name;
  }
}

}  // namespace
}  // namespace nvlsim::test
