// Each reader, on small files of our own. samples_test.cpp has the real ones.
#include <gmock/gmock.h>
#include <protozero/pbf_writer.hpp>

#include <span>

#include "harness.h"
#include "nvlsim/data/trace/msccl.h"
#include "support/files.h"

namespace nvlsim::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

/// Field numbers are spelled out here, apart from the reader's own table.
struct Node {
  int id;
  int type;
  std::vector<std::pair<std::string, int>> numbers;
  std::vector<int> data_deps;
  std::vector<int> ctrl_deps;
  int duration_us = 0;
  std::string group;
  std::string inputs;
};

std::string chakra_file(const std::vector<Node>& nodes) {
  std::string file;
  for (const Node& node : nodes) {
    std::string record;
    protozero::pbf_writer writer(record);
    if (node.id != 0) writer.add_uint64(1, node.id);
    writer.add_enum(3, node.type);
    for (const int id : node.ctrl_deps) writer.add_uint64(4, id);
    writer.add_packed_uint64(5, node.data_deps.begin(), node.data_deps.end());
    writer.add_uint64(7, node.duration_us);
    protozero::pbf_writer(writer, 8).add_string(1, node.inputs);
    for (const auto& [key, number] : node.numbers) {
      protozero::pbf_writer attribute(writer, 10);
      attribute.add_string(1, key);
      key == "comm_size" ? attribute.add_uint64(13, number) : attribute.add_sint32(15, number);
    }
    if (!node.group.empty()) {
      protozero::pbf_writer attribute(writer, 10);
      attribute.add_string(1, "pg_name");
      attribute.add_string(29, node.group);
    }
    protozero::add_varint_to_buffer(&file, record.size());
    file += record;
  }
  return file;
}

Node compute(int id, int duration_us, std::vector<int> deps = {}) {
  return {.id = id, .type = 4, .data_deps = std::move(deps), .duration_us = duration_us};
}
Node collective(int id, int type, int bytes, std::vector<int> deps = {}, std::string group = {}) {
  return {id, 7, {{"comm_type", type}, {"comm_size", bytes}}, std::move(deps), {}, 0, std::move(group)};
}
Node send(int id, int to, int bytes, int tag, std::vector<int> deps = {}) {
  return {id, 5, {{"comm_dst", to}, {"comm_size", bytes}, {"comm_tag", tag}}, std::move(deps)};
}
Node recv(int id, int from, int bytes, int tag, std::vector<int> deps = {}) {
  return {id, 6, {{"comm_src", from}, {"comm_size", bytes}, {"comm_tag", tag}}, std::move(deps)};
}
Files two_ranks(const std::vector<Node>& first, const std::vector<Node>& second) {
  return {{"t.0.et", chakra_file(first)}, {"t.1.et", chakra_file(second)}};
}

TEST(Chakra, ComputeAndACommunicatorEachDoOneThingAtATime) {
  const Workload workload = load_text(
      chakra_file({compute(0, 30), compute(1, 30), collective(2, 0, 64), collective(3, 2, 64)}), {.gpus = 4});
  EXPECT_THAT(calls_of(workload, 3), ElementsAre("all_reduce 64 [0 1 2 3]", "all_gather 256 [0 1 2 3]"));
  EXPECT_EQ(finish_time(workload, each(10 * kMicrosecond)), 60 * kMicrosecond);
  EXPECT_EQ(finish_time(workload, each(40 * kMicrosecond)), 80 * kMicrosecond);
}

TEST(Chakra, ControlDependenciesCountOnlyWithoutDataDependencies) {
  std::vector<Node> nodes{collective(0, 0, 64), compute(1, 30), compute(2, 0)};
  nodes[0].ctrl_deps = {1};
  EXPECT_EQ(finish_time(load_text(chakra_file(nodes)), each(10 * kMicrosecond)), 40 * kMicrosecond);
  nodes[2].data_deps = {1};
  EXPECT_EQ(finish_time(load_text(chakra_file(nodes)), each(10 * kMicrosecond)), 30 * kMicrosecond);
}

TEST(Chakra, GroupsComeFromASideFileOrElseFromMetadata) {
  const Node listing{.id = 1, .type = 1, .inputs = R"(['[{"pg_name": "7", "ranks": [0, 2]}]'])"};
  const Node gather = collective(0, 2, 64, {}, "7");
  const std::string trace = chakra_file({gather, listing});
  EXPECT_THAT(calls_of(load_text(trace, {.gpus = 4}), 3), ElementsAre("all_gather 128 [1 3]"));
  EXPECT_THAT(calls_of(load_files({{"t.0.et", trace}, {"anything", R"({"7": [0, 1, 2]})"}}), 0),
              ElementsAre("all_gather 192 [0 1 2]"));
  EXPECT_THAT(refusal_of_text(chakra_file({gather})), AllOf(HasSubstr("group '7'"), HasSubstr("--groups")));

  const ScratchFolder folder;
  folder.write("beside.json", R"({"7": [0, 1]})");
  TraceRequest request{.paths = {folder.write("t.0.et", trace)}};
  EXPECT_THAT(calls_of(load_workload(request), 0), ElementsAre("all_gather 128 [0 1]"));
  request.groups_file = folder.write("chosen", R"({"7": [1.0, 0]})");
  EXPECT_THAT(calls_of(load_workload(request), 0), ElementsAre("all_gather 128 [1 0]"));
}

TEST(Chakra, SendsMeetReceivesByTag) {
  const Workload workload = load_files(
      two_ranks({send(0, 1, 100, 1), send(1, 1, 200, 2)}, {recv(0, 0, 200, 2), recv(1, 0, 100, 1)}));
  EXPECT_THAT(calls_of(workload, 1), ElementsAre("send 200 [0 1]", "send 100 [0 1]"));
}

TEST(Chakra, RanksThatDisagreeAreNamed) {
  const Node first = collective(0, 0, 64);
  EXPECT_THAT(refusal_of_files(two_ranks({first}, {collective(0, 0, 32)})),
              AllOf(HasSubstr("rank 0's all_reduce of 64 bytes"),
                    HasSubstr("rank 1's all_reduce of 32 bytes"), HasSubstr("t.1.et, node 0")));
  EXPECT_THAT(refusal_of_files(two_ranks({first}, {collective(0, 7, 64)})),
              HasSubstr("rank 1's reduce_scatter"));
  EXPECT_THAT(refusal_of_files(two_ranks({first}, {first, collective(1, 5, 8)})),
              AllOf(HasSubstr("rank 1's broadcast"), HasSubstr("no counterpart on rank 0")));
  EXPECT_THAT(refusal_of_files(two_ranks({send(0, 1, 8, 1)}, {recv(0, 0, 8, 2)})), HasSubstr("with tag 1"));
}

TEST(Chakra, ATraceThatCanNeverFinishIsRefused) {
  const auto exchange = [](int peer, bool sends_first) {
    return sends_first ? std::vector{send(0, peer, 8, 0), recv(1, peer, 8, 0, {0})}
                       : std::vector{recv(0, peer, 8, 0), send(1, peer, 8, 0, {0})};
  };
  EXPECT_EQ(refusal_of_files(two_ranks(exchange(1, true), exchange(0, true))), "accepted");
  EXPECT_THAT(refusal_of_files(two_ranks(exchange(1, false), exchange(0, false))),
              AllOf(HasSubstr("rank 0's recv"), HasSubstr("waits for rank 1, while rank 1's recv")));
  Files crossed = two_ranks({collective(0, 0, 8, {}, "1"), collective(1, 0, 8, {0}, "2")},
                            {collective(0, 0, 8, {}, "2"), collective(1, 0, 8, {0}, "1")});
  crossed.emplace_back("groups.json", R"({"1": [0, 1], "2": [0, 1]})");
  EXPECT_THAT(refusal_of_files(crossed), HasSubstr("waits for rank 1"));
  EXPECT_THAT(refusal_of_text(chakra_file({collective(0, 0, 8, {1}), compute(1, 5, {0})})),
              HasSubstr("cycle"));
  EXPECT_THAT(refusal_of_text(chakra_file({collective(0, 0, 8, {9})})), HasSubstr("depends on node 9"));
}

TEST(Chakra, EveryCutWithinARecordIsNoticed) {
  const std::string first = chakra_file({collective(0, 0, 64)});
  const std::string whole = first + chakra_file({collective(1, 0, 64)});
  for (std::size_t size = first.size() + 1; size < whole.size(); ++size) {
    EXPECT_THAT(refusal_of_text(whole.substr(0, size)), HasSubstr("truncated")) << size;
  }
}

TEST(Kineto, FindsEachCollectiveOnceHoweverItIsDescribed) {
  const Workload workload = load_text(fixture("kineto.json"));
  EXPECT_THAT(calls_of(workload, 5),
              ElementsAre("alltoall 2000 [4 5 6 7]", "all_reduce 1024 [0 1 2 3 4 5 6 7]",
                          "all_reduce 128 [0 1 2 3 4 5 6 7]", "send 16 [5 6]", "send 16 [4 5]"));
  EXPECT_THAT(std::span(workload.collectives[0].splits).first(8),
              ElementsAre(200, 400, 600, 800, 800, 200, 400, 600));
}

TEST(Kineto, ASlowerFabricCostsOnlyWhatIsExposed) {
  const Workload workload = load_text(fixture("kineto.json"));
  const auto with_extra = [&](std::int64_t bytes, Time extra_us) {
    return finish_time(workload,
                       [=](const Collective& collective) {
                         return as_recorded(collective) +
                                (collective.bytes == bytes ? extra_us * kMicrosecond : 0);
                       }) /
           kMicrosecond;
  };
  EXPECT_EQ(workload.recorded_time, 400 * kMicrosecond);
  EXPECT_EQ(with_extra(0, 0), 400);
  EXPECT_EQ(with_extra(2000, -20), 380);  // the GPU stood idle for the all-to-all
  EXPECT_EQ(with_extra(1024, 60), 400);   // 40 us of all-reduce behind 100 us of compute, and then a wait
  EXPECT_EQ(with_extra(1024, 75), 415);
  EXPECT_EQ(with_extra(128, 5), 405);  // on the compute stream
}

TEST(Kineto, AProfileWithoutSizesSaysHowToCaptureAgain) {
  const std::string bare = replaced(replaced(fixture("kineto.json"), "Input Dims", "x"), "In msg", "y");
  EXPECT_THAT(refusal_of_text(bare), HasSubstr("record_shapes=True"));
}

TEST(NcclLog, WorksOutRanksAndGroupsFromInitLines) {
  const Workload workload = load_text(fixture("nccl-log.log"));
  EXPECT_THAT(calls_of(workload, 1), ElementsAre("reduce_scatter 400 [1 3]", "send 16 [0 1]", "send 16 [1 2]",
                                                 "alltoall 40 [0 1 2 3]"));
  EXPECT_THAT(workload.collectives[3].splits,
              ElementsAre(0, 0, 10, 0, 0, 0, 10, 0, 0, 0, 10, 0, 0, 0, 10, 0));
  EXPECT_EQ(finish_time(workload, each(1)), 3);
}

TEST(NcclLog, SaysWhatIsMissing) {
  const std::string log = fixture("nccl-log.log");
  EXPECT_THAT(refusal_of_text(replaced(log, "- Init", "")), HasSubstr("NCCL_DEBUG_SUBSYS=INIT,COLL"));
  EXPECT_THAT(refusal_of_text(log.substr(0, log.rfind('\n', log.find("opCount")))),
              HasSubstr("NCCL_DEBUG_SUBSYS=INIT,COLL"));
  EXPECT_THAT(refusal_of_text(log.substr(0, log.size() - 50)), HasSubstr("line 25: it has no"));
}

TEST(FlightRecorder, KeepsWhatAllMembersStillHold) {
  for (const char* first : {"flight-recorder_0", "flight-recorder.json"}) {
    const Workload workload =
        load_files({{"dump_0", fixture(first)}, {"dump_1", fixture("flight-recorder_1")}});
    EXPECT_THAT(calls_of(workload, 0), ElementsAre("all_gather 4800 [0 1]", "send 64 [0 1]"));
    EXPECT_EQ(workload.collectives[0].recorded_time, 250 * kMicrosecond);
    EXPECT_THAT(workload.notes, Contains(HasSubstr("not all of their members recorded: 1")));
  }
}

TEST(Inspector, KeepsGapsAndTheShortestRecordedTime) {
  const Workload workload = load_text(fixture("nccl-inspector.log"));
  EXPECT_THAT(calls_of(workload, 0), ElementsAre("all_gather 8192 [0 1]", "all_gather 16384 [0 1]"));
  EXPECT_EQ(finish_time(workload, as_recorded), (10 + 30 + 100 + 30 + 30) * kMicrosecond);
  EXPECT_THAT(workload.notes, Contains(HasSubstr("start up to 10 us apart")));
}

TEST(ExecutionTrace, OrdersNodesByIdAndKeepsRootsAndSplits) {
  const Workload workload = load_text(fixture("pytorch-et.json"));
  EXPECT_THAT(calls_of(workload, 2),
              ElementsAre("alltoall 160 [0 1 2 3]", "broadcast 400 [0 1 2 3] root 3", "all_gather 64 [0 2]"));
  EXPECT_THAT(std::span(workload.collectives[0].splits).subspan(8, 4), ElementsAre(16, 32, 48, 64));
}

TEST(SimAi, RunsForwardThenBackWithWeightGradientsInTheBackground) {
  const Workload workload = load_text(fixture("simai.txt"));
  EXPECT_THAT(calls_of(workload, 3),
              ElementsAre("all_reduce 4096 [2 3]", "alltoall 8192 [1 3]", "reduce_scatter 16384 [3 7]",
                          "all_reduce 4096 [2 3]", "all_reduce 65536 [1 3 5 7]"));
  // 122 us of compute, and every collective but the first of the weight gradients.
  EXPECT_EQ(finish_time(workload, each(5 * kMicrosecond)), 142 * kMicrosecond);
  EXPECT_THAT(refusal_of_text(replaced(fixture("simai.txt"), "\n2\n", "\n3\n")), HasSubstr("truncated"));
}

TEST(Msccl, BecomesTheSendsOfOneKernel) {
  const MscclAlgorithm algorithm = read_msccl(project_path("testbenches/data/trace/data/msccl.xml"));
  EXPECT_EQ(algorithm.collective, CollectiveKind::AllReduce);
  EXPECT_EQ(algorithm.protocol, "ll128");
  const Workload workload = msccl_workload(algorithm, 4096);
  EXPECT_TRUE(workload.single_kernel);
  EXPECT_THAT(calls_of(workload, 0),
              ElementsAre("send 2048 [0 1]", "send 2048 [1 0]", "send 2048 [0 1]", "send 2048 [1 0]"));
  EXPECT_EQ(finish_time(workload, each(1)), 2);  // the second thread block runs first
  EXPECT_THAT(load_text(fixture("msccl.xml"), {.size = 65536}).notes,
              Contains(HasSubstr("below 65536 bytes")));
}

TEST(Msccl, IsChecked) {
  const auto with = [](const char* from, const char* to) {
    return refusal_of_text(replaced(fixture("msccl.xml"), from, to));
  };
  EXPECT_THAT(with(R"("rrc" cnt="1")", R"("rrc" cnt="2")"), HasSubstr("disagree"));
  EXPECT_THAT(with(R"("rrc")", R"("cpy")"), HasSubstr("no counterpart"));
  EXPECT_THAT(with(R"("rrc")", R"("rrx")"), HasSubstr("line 10: unknown step type"));
  EXPECT_THAT(with(R"(deps="1")", R"(deps="5")"), HasSubstr("does not exist"));
  EXPECT_THAT(with(R"(depid="1")", R"(depid="0")"), HasSubstr("cycle"));
  EXPECT_THAT(with(R"(ngpus="2")", R"(ngpus="3")"), HasSubstr("found 2 <gpu> elements"));
}

}  // namespace
}  // namespace nvlsim::test
