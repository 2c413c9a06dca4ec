#include <gmock/gmock.h>

#include "nvlsim/base/core/files.h"
#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/number_list.h"
#include "nvlsim/base/core/parameter_set.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"
#include "support/files.h"
#include "support/refusal.h"

namespace nvlsim {
namespace {

using test::refusal;
using testing::ElementsAre;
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

TEST(Units, WhatIsNoNumberIsLeftWhereItIs) {
  std::string_view text = "12.5x";
  EXPECT_EQ(take_number<int>(text), 12);
  EXPECT_EQ(take_number<int>(text), std::nullopt);
  EXPECT_EQ(text, ".5x");
  EXPECT_EQ(number_in<double>("12.5"), 12.5);
  for (const char* other : {"", "12.5", "12 ", "2147483648"}) EXPECT_FALSE(number_in<int>(other)) << other;
}

TEST(NumberList, ReadsAsItIsTypedAndWritesWhatItReads) {
  for (const char* text : {"8,0-2", "8 0-2", " 8; 0 - 2,", "8,0–2", "8,0,1,2"})
    EXPECT_EQ(numbers_in(text, 4), (std::vector{8, 0, 1, 2})) << text;
  for (const char* text : {"", ",", "-1", "1-", "2-1", "1-2-3", "1.5", "1x", "0--1"})
    EXPECT_FALSE(numbers_in(text, 4)) << text;
  EXPECT_THAT(refusal([] { numbers_in("0-4", 4); }), HasSubstr("limit of 4"));
  EXPECT_THAT(refusal([] { numbers_in("1,0-2147483647", 4); }), HasSubstr("limit of 4"));
  EXPECT_EQ(as_ranges({0, 1, 2, 8}), "0-2,8");
  EXPECT_EQ(as_ranges({0, 1, 3, 5, 6}, ", ", 2), "0-1, 3, and 2 more");
}

TEST(Text, LinesEndAsOnAnySystem) {
  EXPECT_THAT(lines_of("a\nb\r\n\r\nc\rd"), ElementsAre("a", "b", "", "c", "d"));
}

TEST(Text, WordsAreNeverEmpty) {
  EXPECT_THAT(words_of(" a\tb  c\r\n"), ElementsAre("a", "b", "c"));
  EXPECT_THAT(words_of(",", ","), ElementsAre());
}

TEST(Text, ControlCharactersNeverReachATerminal) { EXPECT_EQ(in_quotes("a\x1b[2J"), "'a\\x1b[2J'"); }

TEST(Names, AreGuessedOnlyWhereOneIsAlike) {
  const auto guess = [](const char* typed) {
    const std::string message =
        unknown_name("name", typed, {"sweep", "all_reduce", "reduce", "gb200-nvl72"}).what();
    return contains(message, "did you mean") ? std::string(split(message, '\'')[3]) : "";
  };
  EXPECT_EQ(guess("swepe"), "sweep");
  EXPECT_EQ(guess("NVL72"), "gb200-nvl72");
  EXPECT_EQ(guess("all_reduce_perf"), "all_reduce");
  for (const char* other : {"help", "", "e", "weight"}) EXPECT_EQ(guess(other), "") << other;
}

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
  EXPECT_THAT(refusal([&] { note_output_file(folder.path() / "no" / "such"); }), HasSubstr("No such file"));
}

}  // namespace
}  // namespace nvlsim
