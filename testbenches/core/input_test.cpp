#include <gmock/gmock.h>

#include "nvlsim/core/files.h"
#include "nvlsim/core/parameter_set.h"
#include "nvlsim/core/text.h"
#include "nvlsim/core/units.h"
#include "support/files.h"
#include "support/refusal.h"

namespace nvlsim {
namespace {

using test::refusal;
using testing::HasSubstr;

TEST(Units, SizesReadAsPeopleTypeThem) {
  for (const char* text : {"16M", "16 MiB", "16m", "16MB", " 16Mi ", "16777216", "1.6777216E+07", "16384K"}) {
    EXPECT_EQ(parse_size(text), 16 << 20) << text;
  }
  for (const char* text : {"", "-1", "1,024", "1.024", "16 apples", "nan", "inf", "1e300"}) {
    EXPECT_THAT(refusal([&] { parse_size(text); }), HasSubstr("expected")) << text;
  }
}

TEST(Units, TimesNeedAUnitAndKeepEveryPicosecond) {
  EXPECT_EQ(parse_time("10.88ns"), 10880);
  EXPECT_EQ(parse_time("1.5 µs"), 1500 * kNanosecond);
  EXPECT_EQ(parse_time("72h"), 72 * kHour);
  EXPECT_EQ(parse_time("0"), 0);
  EXPECT_THAT(refusal([] { parse_time("50"); }), HasSubstr("with its unit"));
  EXPECT_THAT(refusal([] { parse_time("1e9h"); }), HasSubstr("at most"));
  for (const Time time : {Time{0}, Time{1}, Time{1001}, Time{10880}, 50 * kNanosecond, 7 * kSecond + 1}) {
    EXPECT_EQ(parse_time(exact_time(time)), time);
  }
}

TEST(Text, ControlCharactersNeverReachATerminal) { EXPECT_EQ(in_quotes("a\x1b[2J"), "'a\\x1b[2J'"); }

TEST(Parameters, EveryShownValueCanBeAssignedBack) {
  ParameterSet set;
  for (const ParameterRecord& record : ParameterSet().records()) {
    EXPECT_EQ(refusal([&] { set.assign(record.key, to_text(record.value), record.basis); }), "accepted");
  }
}

TEST(Parameters, ARefusalNamesTheCauseAndTheNearestValidChoice) {
  const auto assign = [](const char* key, const char* text) {
    return refusal([&] { ParameterSet().assign(key, text, Basis::Assumed); });
  };
  EXPECT_EQ(assign("link.lanes", "3"), "link.lanes is 3; expected 1, 2, 4 or 8");
  EXPECT_THAT(assign("link.latncy", "1ns"), HasSubstr("did you mean 'link.latency'"));
  EXPECT_THAT(assign("link.replay.depth", "64"), HasSubstr("did you mean 'link.replay.depth_flits'"));
  EXPECT_THAT(assign("link.latency", "0"), HasSubstr("expected 1ns to 10us"));
  EXPECT_THAT(assign("switch.queueing", "fifi"), HasSubstr("did you mean 'fifo'"));
}

TEST(Files, AWriteReplacesTheWholeFileAndLeavesNoDraft) {
  const test::ScratchFolder folder;
  const std::string path = folder.write("result.json", "a longer, older result");
  write_file(path, "new");
  EXPECT_EQ(read_file(path), "new");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 1);
  EXPECT_THAT(refusal([&] { read_file(path, 2); }), HasSubstr("larger than the limit"));
  EXPECT_THAT(refusal([&] { read_file(folder.path()); }), HasSubstr("Is a directory"));
  EXPECT_THAT(refusal([&] { require_writable(folder.path() / "no" / "such"); }), HasSubstr("No such file"));
}

}  // namespace
}  // namespace nvlsim
