// Files as they reach us: saved by hand, packed, cut short, or far too large.
#include <gmock/gmock.h>
#include <zlib.h>

#include "harness.h"
#include "nvlsim/base/core/files.h"
#include "nvlsim/data/trace/rank_list.h"
#include "nvlsim/data/trace/value.h"
#include "support/files.h"
#include "support/refusal.h"

namespace nvlsim::test {
namespace {

using namespace std::string_literals;
using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

const std::string kCsv =
    "op,size,ranks,root,compute_us,repeat\n"
    "all_reduce,16M,0-7,,120.5,2\n"
    "broadcast,64K,0-3,2,,\n"
    "send,1M,4 0,,,\n";

std::string gzipped(const std::string& text) {
  const ScratchFolder folder;
  const std::string path = folder.path() / "packed";
  gzFile file = gzopen(path.c_str(), "wb");
  gzwrite(file, text.data(), text.size());
  gzclose(file);
  return read_file(path);
}

TEST(Csv, ARankDoesItsRowsInOrder) {
  const Workload workload = load_text(kCsv);
  EXPECT_THAT(calls_of(workload, 0),
              ElementsAre("all_reduce 16777216 [0 1 2 3 4 5 6 7]", "all_reduce 16777216 [0 1 2 3 4 5 6 7]",
                          "broadcast 65536 [0 1 2 3] root 2", "send 1048576 [4 0]"));
  // The send overlaps the broadcast, in which its source has no part.
  EXPECT_EQ(finish_time(workload, each(10 * kMicrosecond)), 271 * kMicrosecond);
}

TEST(Csv, ReadsTheSameHoweverItWasSaved) {
  const Workload clean = load_text(kCsv);
  for (const std::string& saved :
       {"\xef\xbb\xbf" + replaced(kCsv, "\n", "\r\n"), replaced(kCsv, "\n", "\r"), replaced(kCsv, ",", "\t"),
        replaced(replaced(kCsv, ",", ";"), ".", ","), replaced(kCsv, ",", " , "),
        "DATA parallel step\n" + kCsv, "Step 12,,\n\n" + kCsv + ",,,\n\n",
        replaced(kCsv, "op,size,ranks,root,compute_us", "Op,SIZE,Ranks,Root,Compute us"),
        replaced(replaced(kCsv, "all_reduce", "AllReduce"), "16M", "\"16 MiB\""),
        replaced(kCsv, "4 0", "\"4,0\""), replaced(kCsv, "0-7", ""), replaced(kCsv, "\n", ",\n"),
        kCsv + "# the end", replaced(replaced(kCsv, "\n", ",fine\n"), "repeat,fine", "repeat,Remarks"),
        gzipped(kCsv)}) {
    const Workload workload = load_text(saved);
    EXPECT_EQ(calls_of(workload, 0), calls_of(clean, 0)) << saved;
    EXPECT_EQ(finish_time(workload, each(0)), finish_time(clean, each(0))) << saved;
  }
}

TEST(Csv, AQuoteInACommentHidesNoRow) {
  const std::string text =
      "op,size,ranks,comment\n"
      "send,1,0 1,the 5\" cable\n"
      "# sizes,\"small\n"
      "send,2,0 1,\"a \"\"quoted\"\" remark,\non two lines\"\n"
      "send,3,0 1,the 7\" cable\n";
  EXPECT_THAT(calls_of(load_text(text), 0), ElementsAre("send 1 [0 1]", "send 2 [0 1]", "send 3 [0 1]"));
  EXPECT_THAT(refusal_of_text(text + "send,x"), HasSubstr("line 7: size"));
}

TEST(Csv, ARefusalNamesTheLineAndTheCause) {
  const auto with = [](const char* from, const char* to) {
    return refusal_of_text(replaced(kCsv, from, to));
  };
  EXPECT_THAT(with("all_reduce", "all_redcue"),
              AllOf(HasSubstr("line 2"), HasSubstr("did you mean 'all_reduce'")));
  EXPECT_THAT(with("compute_us", "compute"),
              AllOf(HasSubstr("line 1"), HasSubstr("did you mean 'compute_us'")));
  EXPECT_THAT(with("64K", ""), HasSubstr("line 3: size: found ''"));
  EXPECT_THAT(with("120.5", "\"1,200\""), HasSubstr("thousands or decimals"));
  EXPECT_THAT(with("0-3,2", "0-3,5"), HasSubstr("root: found 5; expected one of ranks 0-3"));
  EXPECT_THAT(with("4 0", "4"), HasSubstr("its source and its destination"));
  EXPECT_THAT(with("4 0", "4 4"), HasSubstr("rank 4 is listed twice"));
  EXPECT_THAT(with("0-3", "03-Jan"), HasSubstr("expected ranks such as"));
  EXPECT_THAT(with("64K", "\"64K"), HasSubstr("opens on line 3 never closes"));
  EXPECT_THAT(with(",2\n", ",2,3\n"), HasSubstr("no heading"));
  EXPECT_THAT(with(",2\n", ",9000000\n"), HasSubstr("limit of 16777216"));
  EXPECT_THAT(refusal_of_text("size,op\n1K,reduce\n#DIV/0!,reduce"),
              HasSubstr("line 3: size: found '#DIV/0!'"));
  EXPECT_THAT(with("op,size", "op,bytes"), HasSubstr("a header that has 'op' and 'size'"));
}

std::string as_utf16(const std::string& ascii) {
  std::string wide = "\xff\xfe";
  for (const char letter : replaced(ascii, "\n", "\r\n")) wide += {letter, '\0'};
  return wide;
}

TEST(Input, EveryTextFormatReadsTheSameAsPeoplePasteIt) {
  EXPECT_THAT(calls_of(load_case("fenced.csv"), 0), ElementsAre("all_reduce 1048576 [0 1 2 3 4 5 6 7]"));
  for (const std::string& clean :
       {kCsv, fixture("kineto.json"), dump_of(2, {dump_entry("all_reduce", 1, "[[8]]", "[[8]]")}) + "\n",
        fixture("pytorch-et.json"), fixture("nccl-log.log"), fixture("nccl-inspector.log"),
        fixture("simai.txt"), fixture("msccl.xml")}) {
    const auto behind = [&](const std::string& prefix) {
      return std::string(prefix).append(replaced(clean, "\n", "\n" + prefix));
    };
    const Workload expected = load_text(clean);
    for (const std::string& pasted :
         {as_utf16(clean), gzipped(as_utf16(clean)), "```text\n" + clean + "\n```\n",
          replaced(clean + " ", " ", "\u00a0"), behind("0: "), behind("node01: "), behind("[1,0]<stdout>:"),
          behind("2026-01-05T10:00:00Z "), behind("> ")}) {
      SCOPED_TRACE(pasted.substr(0, 100));
      const Workload workload = load_text(pasted);
      EXPECT_EQ(calls_of(workload, 1), calls_of(expected, 1));
      EXPECT_EQ(finish_time(workload, each(1)), finish_time(expected, each(1)));
    }
  }
}

TEST(Input, AFormatThatIsNotReadIsNamed) {
  EXPECT_THAT(refusal([] { load_case("nsys.sqlite"); }),
              AllOf(HasSubstr("Nsight Systems"), HasSubstr("torch.profiler")));
  EXPECT_THAT(refusal([] { load_case("jax.xplane.pb"); }),
              AllOf(HasSubstr("binary, and none of the formats"), HasSubstr("JAX")));
  EXPECT_THAT(refusal_of_text("PK\x03\x04" + fixture("nccl-log.log")), HasSubstr("zip archive"));
  EXPECT_THAT(refusal_of_text("$ cat rank0.json\n" + fixture("kineto.json")),
              HasSubstr("other text before it"));
  EXPECT_THAT(refusal_of_text("Start (ns),Duration (ns),Name\n1,2,nccl"), HasSubstr("Nsight Systems"));
  EXPECT_THAT(refusal_of_text("\x80\x02}."), HasSubstr("expected a dump of PyTorch's flight recorder"));
}

TEST(Input, NothingToReplayIsRefused) {
  EXPECT_THAT(refusal_of_text(""), HasSubstr("empty"));
  EXPECT_THAT(refusal_of_files({}), HasSubstr("empty"));
  EXPECT_THAT(refusal_of_text("op,size\n"), HasSubstr("no communication"));
  EXPECT_THAT(refusal_of_text("op,size\nall_reduce,0"), HasSubstr("nothing to replay"));
  EXPECT_THAT(refusal_of_text("op,size,ranks\nall_reduce,1M,3"), HasSubstr("nothing to replay"));
  EXPECT_THAT(refusal([] { load_workload({.paths = {"/no/such/trace"}}); }), HasSubstr("No such file"));
}

TEST(Input, AFolderMayHoldOtherFilesButNotABrokenRankOrASecondTrace) {
  const Files ranks{{"dump_0", fixture("flight-recorder_0")}, {"dump_1", fixture("flight-recorder_1")}};
  EXPECT_THAT(load_files({ranks[0], ranks[1], {"README", "Our job"}}).notes, Contains(HasSubstr("README")));
  EXPECT_THAT(refusal_of_files({ranks[0], {"dump_1", ""}}), HasSubstr("dump_1: the file is empty"));
  EXPECT_THAT(refusal_of_files({ranks[0], {"step.csv", kCsv}}), HasSubstr("its format is csv"));
  EXPECT_THAT(refusal_of_files({ranks[0], {"rank0", ranks[0].second}}), HasSubstr("rank 0 is in both"));
}

TEST(Input, AFileThatIsCutShortIsRefused) {
  for (const std::string& whole :
       {fixture("kineto.json"), fixture("pytorch-et.json"), fixture("flight-recorder_0"),
        fixture("msccl.xml"), gzipped(fixture("nccl-log.log")),
        read_file(project_path("traces/moe-step.tar.gz"))}) {
    EXPECT_THAT(refusal_of_text(whole.substr(0, whole.size() * 2 / 3)), HasSubstr("truncated"));
  }
}

TEST(Input, NestingHasItsLimits) {
  EXPECT_EQ(refusal_of_text(gzipped(gzipped(kCsv))), "accepted");
  std::string packed = kCsv;
  for (int i = 0; i < 100; ++i) packed = gzipped(packed);
  EXPECT_THAT(refusal_of_text(packed), HasSubstr("archive"));
  EXPECT_THAT(refusal_of_text(R"({"traceEvents": )" + std::string(100'000, '[')), HasSubstr("limit of 64"));
}

TEST(Input, AnEndlessLineIsRefused) {
  Input input("zeros", [](char* /*buffer*/, std::size_t capacity) { return capacity; });
  EXPECT_THAT(refusal([&] { input.next_line(); }), HasSubstr("limit of 256 MiB"));
}

TEST(Input, AStreamedListIsNotKept) {
  std::string text = R"({"events": [)";
  for (int i = 0; i < 30'000; ++i) text += R"({"a": [1, 2]},)";
  Input input("events", text + R"({"a": [1, 2]}], "last": 5})");
  ValuePool pool;
  std::int64_t sum = 0;
  const Value& root =
      read_json(input, pool, "events", [&](const Value& event) { sum += event["a"].item(1).whole; });
  EXPECT_EQ(sum, 60'002);
  EXPECT_EQ(root["last"].whole, 5);
  EXPECT_LT(pool.size(), 10);
}

TEST(Pickle, IsNeverRunAndCannotBlowUp) {
  EXPECT_THAT(refusal_of_text("\x80\x02"s + "cos\ngetcwd\n)R."), HasSubstr("never runs a pickle"));
  EXPECT_THAT(refusal_of_text("\x80\x02]q\x01h\x01"s + "a."),
              HasSubstr("damaged"));  // a list that holds itself
  std::string doubling = "\x80\x02]";
  for (int i = 0; i < 60; ++i) doubling += "q\x01h\x01\x86";
  EXPECT_THAT(refusal_of_text(doubling + "."), HasSubstr("limit"));
}

TEST(RankList, AFileNameGivesARankOnlyWhereItMeansOne) {
  for (const char* name : {"a/resnet50.3.et", "_dump_3", "run7/rank-3.1694128201545.json.gz", "3.et"}) {
    EXPECT_EQ(rank_in_file_name(name), 3) << name;
  }
  for (const char* name : {"resnet50.et", "run7/trace.et", "resnet_2gpu.json"})
    EXPECT_FALSE(rank_in_file_name(name)) << name;
}

}  // namespace
}  // namespace nvlsim::test
