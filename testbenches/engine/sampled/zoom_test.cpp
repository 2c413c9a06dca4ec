#include <sstream>

#include "engine/sampled/cases.h"
#include "support/simulation.h"

namespace nvlsim::test {
namespace {

using testing::Contains;
using testing::HasSubstr;

class Zoom : public WithCases {
 protected:
  struct Line {
    double time_us;
    std::string text;
  };

  /// With its times counted from the workload's start.
  std::vector<Line> log_of(const std::string& arguments) const {
    const ProgramExit run = nvlsim(arguments + " --log-packets --json");
    const double start_us = in_units(result_from_json(run.output).training_time, kMicrosecond);
    std::vector<Line> lines;
    std::istringstream log(run.errors);
    for (Line line; log >> line.time_us && std::getline(log, line.text);)
      lines.push_back({line.time_us - start_us, line.text});
    return lines;
  }

  static double count_of(const std::vector<Line>& lines, std::string_view part, double from_us = -1e9,
                         double until_us = 1e9) {
    return static_cast<double>(std::ranges::count_if(lines, [&](const Line& line) {
      return line.time_us >= from_us && line.time_us < until_us && line.text.find(part) != std::string::npos;
    }));
  }
};

TEST_F(Zoom, ShowsTheRatesOfTheSameStretchOfAWholePacketRun) {
  folder.write("job.csv", "op,size,ranks\nsend,12M,8 0\nsend,12M,9 0\nsend,6M,10 0\nsend,4M,15 1\n");
  const std::string run = "run job.csv --system victim-system.toml --watch gpu1.link0 --watch gpu0.link0";
  const std::vector<Line> whole = log_of(run + " --fidelity packet");
  // Chunks begin and end at other times than in the whole run, so single stretches scatter.
  std::vector<Line> zoomed;
  for (const int from_us : {120, 160, 200}) {
    const std::vector<Line> lines =
        log_of(run + " --fidelity sampled --zoom-for 40us --zoom " + std::to_string(from_us) + "us");
    EXPECT_GE(lines.front().time_us, from_us - 0.001);
    EXPECT_LE(lines.back().time_us, from_us + 40.001);
    zoomed.insert(zoomed.end(), lines.begin(), lines.end());
  }
  for (const char* packets : {"rx write 15>1", "rx write 8>0", "tx response 0>9"})
    EXPECT_NEAR(count_of(zoomed, packets) / count_of(whole, packets, 120, 240), 1, 0.05) << packets;
}

TEST_F(Zoom, OfASmallJobIsExactlyThatStretch) {
  const std::string run = "bench all_reduce -b 1M";
  EXPECT_EQ(count_of(log_of(run + " --zoom 15us --zoom-for 2us"), "write"),
            count_of(log_of(run), "write", 15, 17));
}

TEST_F(Zoom, ChangesNothingOfTheResult) {
  const std::string run =
      "bench all_reduce -b 256M --system hgx-a100 --fault 'kind=ber target=gpu0.link0 ber=1e-6'";
  Result zoomed = result_of(run + " --zoom 1ms --vcd link.vcd");
  Result plain = result_of(run);
  EXPECT_THAT(zoomed.notes, Contains(HasSubstr("the zoom shows gpu0.link0 as packets for 20 us from 1 ms")));
  zoomed.notes = plain.notes = {};
  EXPECT_EQ(comparable(zoomed), comparable(plain));
  const std::string waves = file("link.vcd");
  EXPECT_EQ(std::stoll(waves.substr(waves.find("\n#") + 2)), plain.training_time + kMillisecond);
  EXPECT_LT(std::stoll(waves.substr(waves.rfind("\n#") + 2)), plain.training_time + 1020 * kMicrosecond);
}

TEST_F(Zoom, ShowsBitsAndTheLinksStateOfThatTime) {
  const std::string run = "bench sendrecv -b 1G --system hgx-a100 --zoom 2ms --zoom-for 5us --fidelity bit";
  const std::string narrowing = " --fault 'kind=lane_down target=gpu0.link0.rx.lane0 at=1ms'";
  EXPECT_THAT(result_of(run + " --vcd x.vcd").notes, Contains(HasSubstr("as bits")));
  EXPECT_NEAR(count_of(log_of(run + narrowing), "tx write") / count_of(log_of(run), "tx write"), 0.55, 0.1);
}

TEST_F(Zoom, ShowsTheRunUpToAFailureAtItsPort) {
  const std::vector<Line> lines = log_of(
      "bench sendrecv -b 1G --system hgx-a100 --zoom failure --fault 'kind=ber target=gpu3.link7.rx ber=2e-3 "
      "at=2ms'");
  const auto recovery = std::ranges::find_if(
      lines, [](const Line& line) { return line.text.find("-> recovery") != std::string::npos; });
  ASSERT_NE(recovery, lines.end());
  EXPECT_NEAR(recovery->time_us - lines.front().time_us, 18, 2);
  EXPECT_GT(count_of(lines, "gpu3.link7      rx write", 0, 2000), 100);
  EXPECT_GT(count_of(lines, "gpu3.link7      rx BAD CRC", 2000, recovery->time_us), 5);
}

TEST_F(Zoom, SaysWhenThereIsNothingToShowAndRefusesBadInput) {
  const std::string run = "bench sendrecv -b 256M ";
  EXPECT_THAT(result_of(run + "--zoom 1s --vcd x.vcd").notes,
              Contains(HasSubstr("shows nothing, as the job ended")));
  EXPECT_THAT(result_of(run + "--zoom failure --vcd x.vcd").notes,
              Contains(HasSubstr("no link recovered or died")));
  EXPECT_FALSE(std::filesystem::exists(folder.path() / "x.vcd"));
  for (const auto& [options, message] :
       {std::pair("--zoom 1ms", "needs --vcd"),
        {"--zoom-for 1us --vcd x.vcd", "needs --zoom"},
        {"--zoom soon --vcd x.vcd", "--zoom"},
        {"--zoom=-1us --vcd x.vcd", "--zoom"},
        {"--zoom 1ms --zoom-for 0us --vcd x.vcd", "--zoom-for"},
        {"--zoom 1ms --zoom-for 1s --vcd x.vcd", "at most 10 ms"},
        {"--zoom 1us --vcd x.vcd --fidelity flow", "use --fidelity sampled"}}) {
    const ProgramExit refused = nvlsim(run + options);
    EXPECT_EQ(refused.status, 2) << options;
    EXPECT_THAT(refused.errors, HasSubstr(message));
  }
}

}  // namespace
}  // namespace nvlsim::test
