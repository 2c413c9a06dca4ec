// From saved files to the page, and the page in a real browser.
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include "nvlsim/base/core/files.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/tools/report/report.h"
#include "support/program.h"
#include "support/refusal.h"
#include "support/simulation.h"

namespace nvlsim::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::Not;

class Report : public ProgramBench {
 protected:
  std::string path(const std::string& name) const { return folder.path() / name; }
  void save(const std::string& arguments) const {
    const ProgramExit ended = nvlsim(arguments);
    ASSERT_EQ(ended.status, 0) << ended.errors;
  }
  report::Page page_of(const std::string& name, const std::string& content) const {
    return report::make_page({folder.write(name, content)});
  }

  static std::vector<std::string> figures_of(const report::Page& page) {
    std::vector<std::string> ids;
    for (const report::Section& section : page.sections) {
      for (const report::Figure& figure : section.figures) ids.push_back(figure.id);
    }
    return ids;
  }

  static report::Plot plot_of(const report::Page& page, const std::string& id) {
    for (const report::Section& section : page.sections) {
      for (const report::Figure& figure : section.figures) {
        if (figure.id == id) return std::get<report::Plot>(figure.body);
      }
    }
    throw std::out_of_range(id);
  }
};

constexpr std::string_view kSweep =
    R"(point,link.latency,switch.arbiter,seed,status,reason,busbw_GBps,replay_stall_ps,sim_time_us,rerun
0,50ns,islip,1,completed,,10,0,1,nvlsim bench
1,50ns,islip,2,completed,,12,0,1,nvlsim bench
2,50ns,islip,3,completed,,14,0,1,nvlsim bench
3,1us,islip,1,completed,,2,900,1,nvlsim bench
4,1us,"p,""im""",1,completed,,8,100,1,nvlsim bench
5,50ns,"p,""im""",1,failed,gpu0 cannot reach gpu1,,,,nvlsim bench
)";

TEST_F(Report, GivesASweepsRepeatsStudentsInterval) {
  const report::Page page = page_of("sweep.csv", std::string(kSweep));
  EXPECT_EQ(page.findings.at(0).text,
            "At link.latency 1us, the bus bandwidth goes from 8 GB/s "
            R"((link.latency 1us, switch.arbiter p,"im") to 2 GB/s )"
            "(link.latency 1us, switch.arbiter islip). At the latter, ports waited with their replay buffers "
            "full. 1 of 6 points did not complete.");
  const report::Plot plot = plot_of(page, "busbw_GBps");
  ASSERT_EQ(plot.lines.size(), 2);
  EXPECT_EQ(plot.lines[1].label, "p,\"im\"");
  EXPECT_EQ(plot.lines[0].points.at(1).x / plot.lines[0].points.at(0).x, 20);
  // Two degrees of freedom, from a table.
  EXPECT_NEAR(plot.lines[0].points[0].interval.value().second, 12 + 4.303 * 2 / std::sqrt(3), 0.001);
}

TEST_F(Report, ReadsASweepAsASpreadsheetSavesIt) {
  std::string saved = "\xEF\xBB\xBF";
  bool is_quoted = false;
  for (const char c : kSweep) {
    is_quoted ^= c == '"';
    saved += c == '\n' ? "\r\n" : std::string(1, c == ',' && !is_quoted ? ';' : c);
  }
  saved.replace(saved.find("point"), 5, "Point").replace(saved.find(";10;"), 4, ";10,0;");
  EXPECT_EQ(to_html(page_of("sweep.csv", saved + ";;;\r\n")),
            to_html(page_of("sweep.csv", std::string(kSweep))));
}

TEST_F(Report, FindsASweepsKeysAmongMovedAndAddedColumns) {
  const std::map<std::string, std::array<std::string, 2>> columns{
      {"link.latency", {"50ns", "1us"}},
      {"load", {"0.5", "0.9"}},
      {"seed", {"1", "1"}},
      {"status", {"completed", "completed"}},
      {"busbw_GBps", {"10", "2"}},
      {"sim_time_us", {"1", "5"}},
      {"my notes", {"good", "bad"}},
      {"rerun",
       {"nvlsim traffic --set link.latency=50ns --load 0.5",
        "nvlsim traffic --set link.latency=1us --load 0.9"}}};
  const auto page_with = [&](std::string_view order) {
    std::string head = "point", first = "0", second = "1";
    for (const std::string_view name : split(order, ',')) {
      head += "," + std::string(name);
      first += "," + columns.at(std::string(name))[0];
      second += "," + columns.at(std::string(name))[1];
    }
    return page_of("sweep.csv", head + "\n" + first + "\n" + second + "\n");
  };
  const report::Page written = page_with("link.latency,load,seed,status,busbw_GBps,sim_time_us,rerun");
  EXPECT_THAT(written.findings.at(0).text, HasSubstr("2 GB/s (link.latency 1us, load 0.9)"));
  for (const char* order : {"seed,link.latency,load,status,busbw_GBps,sim_time_us,rerun",
                            "link.latency,load,busbw_GBps,status,seed,sim_time_us,rerun",
                            "rerun,sim_time_us,busbw_GBps,status,seed,link.latency,load",
                            "link.latency,load,seed,my notes,status,busbw_GBps,sim_time_us,rerun,load"})
    EXPECT_EQ(to_html(page_with(order)), to_html(written)) << order;
}

TEST_F(Report, RefusesWhatItCannotReadWithTheReason) {
  Scenario scenario = scenario_of({"pair"});
  scenario.work = SyntheticTraffic{.duration = 5 * kMicrosecond};
  scenario.sample_interval = kMicrosecond;
  const std::string whole = to_json(simulate(scenario));
  const auto with = [&](std::string_view old, std::string_view replacement) {
    return std::string(whole).replace(whole.find(old), old.size(), replacement);
  };
  const std::vector<std::pair<std::string, std::string>> cases{
      {with("nvlsim.result/1", "nvlsim.result/2"),
       "found the format 'nvlsim.result/2'; this version reads nvlsim.result/1"},
      {whole.substr(0, whole.size() / 2), "not a whole nvlsim result"},
      {with("\"ports\"", "\"parts\""), "'ports' not found"},
      {with(R"("peer":"gpu1.link0")", R"("peer":"gpu9.link0")"), "'gpu9.link0', which the result lacks"},
      {with("\"times_us\": [0.0,", "\"times_us\": [0.0,9.0,"), "samples.times_us is out of order"},
      {with("\"from_sample\":0", "\"from_sample\":3"), "samples of gpu0.link0: the states are out of order"},
      {with("\"raw_tx_bytes\":[", "\"raw_tx_bytes\":[0,0,0,"), "raw_tx_bytes has 10 values; expected 1 to 7"},
      {with("\"notes\": ", "\"notes\": " + std::string(100'000, '[')), "nested more than 64 deep"},
      {with("\"seed\": 1", "\"seed\": 1e300"), "found 1e+300; expected a whole number"},
      {with("\"replays_tx\":0", "\"replays_tx\":-1"), "found -1; expected a whole number from 0"},
      {with("\"active_lanes\":4", "\"active_lanes\":2.5"), "found 2.5; expected a whole number"},
      {with("\"times_us\": [0.0", "\"times_us\": [1e99"), "found a time of 1e+99 us"},
      {"", "found nothing"},
      {"op,size\n", "expected a result, or the CSV of a sweep"},
      {std::string(kSweep.substr(0, kSweep.size() - 20)), "line 7: found 6 cells; expected 10"},
      {"point,seed,status,sim_time_us,rerun\n0,1,completed,fast,\n", "line 2: sim_time_us: "}};
  for (const auto& [content, reason] : cases)
    EXPECT_THAT(refusal([&, &text = content] { page_of("saved", text); }),
                AllOf(HasSubstr("saved: "), HasSubstr(reason)));
}

TEST_F(Report, OpensAResultThatDoesNotSayWhereTheBandwidthWent) {
  Result result = run_stream({"pair"}, kMicrosecond);
  for (PortRecord& port : result.ports) port.wire_use.reset();
  const report::Page page = page_of("early.json", to_json(result));
  EXPECT_THAT(page.findings.at(0).text, HasSubstr("run it again"));
  EXPECT_THAT(figures_of(page), testing::Contains("fabric"));
}

TEST_F(Report, PlotsTheRatesBetweenSamplesAndMarksTheFault) {
  folder.write("faults.toml", fault("ber", "gpu0.link0.rx", "ber = 1e-6\nat = '2s'\nduration = '3s'"));
  save("traffic idle --system pair --duration 10s --faults faults.toml --sample-every 1s --out run.json");
  const report::Plot plot = plot_of(report::make_page({path("run.json")}), "errors");
  EXPECT_EQ(plot.x.label, "time (s)");
  EXPECT_EQ(plot.marks.at(0).value, 2);
  EXPECT_EQ(plot.marks.at(1).value, 5);
  const std::vector<report::Point>& points = plot.lines.back().points;
  EXPECT_EQ(points.at(1).y + points.at(6).y, 0);
  EXPECT_NEAR(points.at(3).y, 1e-6 * 4 * 50e9, 2000);
}

class ReportInChromium : public Report {
 protected:
  void SetUp() override {
    if (shell("command -v chromium").status != 0) GTEST_SKIP() << "chromium is not installed";
  }

  /// The document once its scripts have run. Fails the test if the console shows anything, or a figure is
  /// missing or blank.
  std::string open(const std::vector<std::string>& names,
                   const std::vector<std::string>& expected_figures) const {
    std::vector<std::string> paths;
    paths.reserve(names.size());
    for (const std::string& name : names) paths.push_back(path(name));
    const report::Page page = report::make_page(paths);
    EXPECT_THAT(figures_of(page), IsSupersetOf(expected_figures));
    folder.write("report.html",
                 to_html(page) + read_file(project_path("testbenches/tools/report/inspect.html")));
    EXPECT_EQ(
        shell(fmt::format(
                  "HOME=$PWD chromium --headless --disable-gpu --disable-quic --no-first-run --disable-sync "
                  "--disable-background-networking --disable-component-update {} --user-data-dir=profile "
                  "--host-resolver-rules='MAP * ~NOTFOUND' --enable-logging=stderr --window-size=1280,900 "
                  "--dump-dom \"file://$PWD/report.html\" >dom 2>log",
                  geteuid() == 0 ? "--no-sandbox" : ""))
            .status,
        0);
    EXPECT_THAT(file("log"), Not(HasSubstr("CONSOLE")));
    const std::string dom = file("dom");
    const std::string body = dom.substr(dom.find("<body"), 100);
    EXPECT_THAT(body, HasSubstr(fmt::format("data-drawn=\"{}\"", figures_of(page).size())));
    return dom.substr(dom.find("<h1>"));
  }
};

TEST_F(ReportInChromium, DrawsHealthyRunsSideBySide) {
  save("bench all_reduce -b 1K -e 1G -f 16 --fidelity flow --out bench.json");
  save("traffic uniform --system dgx1-v100 --duration 3us --load 0.1 --out light.json");
  save("traffic uniform --system dgx1-v100 --duration 3us --load 0.3 --out heavy.json");
  EXPECT_THAT(
      open({"bench.json", "light.json", "heavy.json"}, {"bandwidth", "size", "latency", "runs", "fabric"}),
      HasSubstr("published nccl-tests runs"));
}

TEST_F(ReportInChromium, DrawsAFaultyNvl72) {
  folder.write("faults.toml",
               ber_fault("gpu17.link4.rx", 4e-4) + fault("lane_down", "gpu40.link9.rx.lane1", "at = '1ms'"));
  save(
      "bench all_reduce -b 1G -e 1G --algorithm ring --system gb200-nvl72 --faults faults.toml "
      "--sample-every 500us --out run.json");
  EXPECT_THAT(
      open({"run.json"}, {"fabric", "ailing", "throughput", "errors", "replays", "lanes", "fec", "events"}),
      HasSubstr("gpu40.link9"));
}

TEST_F(ReportInChromium, DrawsAnNvl576) {
  save("bench broadcast -b 64M -e 64M --fidelity flow --system gb200-nvl576 --out run.json");
  open({"run.json"}, {"fabric", "bandwidth"});
}

TEST_F(ReportInChromium, DrawsASweepAndACampaign) {
  folder.write("sweep.toml",
               "command = 'traffic uniform --duration 2us'\nsystem = 'crossbar'\nseeds = 2\n[vary]\nload = "
               "[0.2, 0.8]\n");
  folder.write("campaign.toml", "command = 'bench sendrecv -b 64K -e 64K'\nsystem = 'pair'\nseeds = 6\n" +
                                    fault("ber", "gpu*.link0.rx", "ber = {log_uniform = [1e-9, 1e-4]}"));
  save("sweep sweep.toml --out sweep.csv");
  save("campaign campaign.toml --out campaign.csv");
  EXPECT_THAT(open({"sweep.csv", "campaign.csv"}, {"latency_mean_ns", "outcomes", "slowdown"}),
              HasSubstr("Of 6 trials"));
}

TEST_F(ReportInChromium, ShowsMarkupInNamesAsText) {
  const std::string markup = "</script><!--<img src=x onerror=console.error(1)>{page}&amp;";
  Result result = run_collective({"pair", {}, ber_fault("gpu0.link0", 1e-4)},
                                 {.kind = CollectiveKind::AllReduce, .bytes = 1 << 16});
  result.system = result.collectives[0].op = result.events[0].detail = markup;
  result.ports[0].id = result.ports[1].peer = "gpu0." + markup;
  result.notes.push_back(markup);
  folder.write("<b>.json", to_json(result));
  const std::string shown = open({"<b>.json"}, {"fabric", "ailing", "notes"});
  EXPECT_THAT(
      shown,
      HasSubstr("<td>&lt;/script&gt;&lt;!--&lt;img src=x onerror=console.error(1)&gt;{page}&amp;amp;</td>"));
  EXPECT_THAT(shown, AllOf(HasSubstr("&lt;b&gt;.json"), Not(HasSubstr("<img"))));
}

}  // namespace
}  // namespace nvlsim::test
