#include <fmt/core.h>

#include "nvlsim/base/core/random.h"
#include "nvlsim/base/core/units.h"
#include "nvlsim/data/result/result.h"
#include "tools/study/study_bench.h"

namespace nvlsim::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

using Sweep = StudyBench;

const std::string kStream = "command = 'traffic stream --duration 2us'\nsystem = 'pair'\n";

TEST_F(Sweep, EachRowOfAGridIsWhatItsCommandGivesAlone) {
  const auto rows = table(kStream + R"(seeds = [4, 9]
      [vary]
      link.latency = { from = "50ns", to = "0.2us", factor = 4 }
      --load = { from = 0.1, to = 0.3, step = 0.2 })");
  EXPECT_THAT(column(rows, "link.latency"),
              ElementsAre("50ns", "50ns", "50ns", "50ns", "200ns", "200ns", "200ns", "200ns"));
  EXPECT_THAT(column(rows, "load"), ElementsAre("0.1", "0.1", "0.3", "0.3", "0.1", "0.1", "0.3", "0.3"));
  for (const Cells& row : rows) {
    const Result alone = result_from_json(shell(row.at("rerun") + " --json").output);
    EXPECT_EQ(row.at("seed"), std::to_string(alone.seed));
    EXPECT_EQ(row.at("packets_delivered"), std::to_string(alone.traffic.packets_delivered));
    EXPECT_NEAR(std::stod(row.at("latency_mean_ns")), alone.traffic.latency.value().mean_ns, 1e-6);
    EXPECT_EQ(std::stoull(row.at("raw_tx_bytes")),
              alone.ports[0].truth.values.raw_tx_bytes + alone.ports[1].truth.values.raw_tx_bytes);
    EXPECT_EQ(row.at("busbw_GBps"), "");
  }
}

TEST_F(Sweep, ListedPointsVaryTheWorkloadAndTheFaults) {
  const auto rows = table(R"(system = "pair"
      [[point]]
      command = "bench all_reduce -b 64K"
      [[point]]
      command = "nvlsim traffic stream --duration=5us"
      link.generation = 2
      [vary]
      fault.ber = [0, 2e-5]
      [[fault]]
      kind = "ber"
      target = "gpu1.link0.rx")");
  ASSERT_EQ(rows.size(), 4);
  EXPECT_THAT(column(rows, "link.generation"), ElementsAre("", "", "2", "2"));
  EXPECT_THAT(column(rows, "replays_tx"), ElementsAre("0", testing::Ne("0"), "0", testing::Ne("0")));
  EXPECT_NEAR(std::stod(rows[0].at("busbw_GBps")), 65.536 / std::stod(rows[0].at("collective_time_us")),
              1e-6);
}

TEST_F(Sweep, SamplesFollowTheirDistributionsAndMoreOfThemKeepTheFirst) {
  const std::string draws = R"(
      [vary]
      link.ber = { log_uniform = [1e-12, 1e-8] }
      link.replay.depth_flits = { uniform = [100, 130], step = 10 }
      gpu.spray = { one_of = ["hash", "adaptive"] })";
  const std::string commands = sweep(kStream + "samples = 2000" + draws, "--dry-run").output;
  const auto count = [&](const std::string& part) {
    int found = 0;
    for (std::size_t at = commands.find(part); at != std::string::npos; at = commands.find(part, at + 1))
      ++found;
    return found;
  };
  for (const char* quarter : {"e-12 ", "e-09 ", "flits=100 ", "flits=130 "})
    EXPECT_NEAR(count(quarter), 500, 70) << quarter;
  EXPECT_NEAR(count("=adaptive"), 1000, 80);
  EXPECT_THAT(commands, StartsWith(sweep(kStream + "samples = 20" + draws, "--dry-run").output));
}

TEST_F(Sweep, KilledAtRandomMomentsItGivesTheSameTableAndRedoesNothing) {
  const std::string whole = sweep(kStream + "seeds = 60", "--work-dir whole").output;
  const std::string list_runs = "find study.work/runs -type f ! -name '*.part' -printf '%i %C@ %p\\n' | sort";
  Random random(1, "kills");
  for (int at_least = 5; at_least < 40; at_least += 15) {
    shell(
        fmt::format("nvlsim sweep study.toml --out table.csv & "
                    "while [[ $(jobs -r) ]] && (($({0} | wc -l) < {1})); do sleep 0.01; done; kill -9 $!; "
                    "wait; {0} >>kept",
                    list_runs, at_least + random.below(10)));
  }
  const ProgramExit resumed = shell("nvlsim sweep study.toml --out table.csv && cat table.csv");
  EXPECT_EQ(resumed.output, whole);
  EXPECT_GE(std::stoi(shell("sort -u kept | wc -l").output), 35);
  EXPECT_EQ(shell(list_runs + " | comm -13 - <(sort -u kept)").output, "") << "a run was lost, or made again";
}

TEST_F(Sweep, ARunThatIsNotWholeIsMadeAgain) {
  const std::string whole = sweep(kStream + "seeds = 3").output;
  const ProgramExit again =
      shell("truncate -s -1 $(ls study.work/runs/*/* | head -1) && nvlsim sweep study.toml");
  EXPECT_THAT(again.errors, HasSubstr("1 of 3 points to run"));
  EXPECT_EQ(again.output, whole);
}

TEST_F(Sweep, AChangedFileOrProgramIsNeverServedFromAnOldRun) {
  shell("mkdir in in/trace");
  folder.write("in/study.toml", "command = 'run trace'\nsystem = 'two.toml'\nfaults = 'noise.toml'");
  folder.write("in/trace/ranks.csv", "op,size\nall_reduce,64K\n");
  folder.write("in/two.toml", "extends = 'pair'\nlink.latency = '100ns'");
  folder.write("in/noise.toml", "[[fault]]\nkind = 'ber'\ntarget = 'gpu0'\nber = 1e-5");
  std::string before = shell("nvlsim sweep in/study.toml").output;
  EXPECT_THAT(shell("touch in/two.toml; nvlsim sweep in/study.toml").errors, HasSubstr("0 of 1 points"));
  for (const char* edit :
       {"s/64K/32K/ in/trace/ranks.csv", "s/100ns/200ns/ in/two.toml", "s/1e-5/2e-5/ in/noise.toml"}) {
    const ProgramExit after = shell(fmt::format("sed -i {} && nvlsim sweep in/study.toml", edit));
    EXPECT_EQ(after.status, 0) << after.errors;
    EXPECT_NE(std::exchange(before, after.output), after.output) << edit;
  }
  EXPECT_THAT(shell("cp $(command -v nvlsim) newer && echo >>newer && ./newer sweep in/study.toml").errors,
              HasSubstr("1 of 1 points"));
}

TEST_F(Sweep, AGroupFileBesideATraceIsAnInputAndAFolderNamedLikeAPresetIsNot) {
  shell("mkdir hgx-h100 && cp -r '" + project_path("traces/chakra-step").string() + "' step");
  const std::string study = "command = 'run step/trace.0.et --fidelity flow'\nsystem = 'hgx-h100'";
  EXPECT_EQ(sweep(study, "--out hgx-h100/table.csv").status, 0);
  EXPECT_THAT(sweep(study).errors, HasSubstr("0 of 1 points"));
  shell("echo >>step/groups.json");
  EXPECT_THAT(sweep(study).errors, HasSubstr("1 of 1 points"));
}

TEST_F(Sweep, AFailedJobIsAResultAndARefusedPointLetsTheRestGoOn) {
  EXPECT_THAT(column(table(R"(command = "bench all_reduce -b 1M"
      system = "pair"
      vary.fault.at = ["10us", "1s"]
      fault = { kind = "link_down", target = "gpu0.link0" })"),
                     "status"),
              ElementsAre("failed", "completed"));

  const ProgramExit ended = sweep(R"(command = "bench all_reduce -b 4K"
      [vary]
      system = ["pair", "hgx-h100"]
      algorithm = ["nvls", "ring"])");
  EXPECT_EQ(ended.status, 2);
  const auto rows = parse_csv(ended.output);
  ASSERT_THAT(column(rows, "status"), ElementsAre("refused", "completed", "completed", "completed"));
  EXPECT_THAT(rows[0].at("reason"), HasSubstr("nvls needs switches"));
}

TEST_F(Sweep, ACrashedPointIsRecordedAndTriedAgainNextTime) {
  folder.write("study.toml", "command = 'traffic stream'\nsystem = 'pair'\nvary.duration = ['100s', '1us']");
  const ProgramExit limited = shell("ulimit -S -c 0 -t 1; nvlsim sweep study.toml");
  EXPECT_EQ(limited.status, 3);
  EXPECT_THAT(column(parse_csv(limited.output), "status"), ElementsAre("crashed", "completed"));
  EXPECT_THAT(shell("nvlsim sweep study.toml 2>log & while [[ $(jobs -r) && ! -s log ]]; do sleep 0.01; "
                    "done; kill $!; cat log")
                  .output,
              HasSubstr("1 of 2 points"));
}

TEST_F(Sweep, ABadStudyIsRefusedBeforeAnyPointStarts) {
  const std::string search = "[search]\nkey = 'link.lanes'\nat_least = 1\n";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"sedes = 3", "study.toml:3: unknown key 'sedes'; did you mean 'seeds'?"},
      {"[vary]\nseeds = 3", "belongs at the top"},
      {"slowed_above = 2", "is for `nvlsim campaign`"},
      {"fault = { kind = 'link_down', target = '*', weight = 2 }", "is for `nvlsim campaign`"},
      {"seeds = 0", "expected 1 to 1000000"},
      {"seeds = [1, -2]", "found -2"},
      {"faults = 'absent.toml'", "cannot read absent.toml"},
      {"vary.link.latncy = ['1ns']", "did you mean 'link.latency'?"},
      {"vary.lod = [1]", "did you mean '--load'?"},
      {"vary.link.lanes = []", "the list is empty"},
      {"[vary]\n'link.replay.depth_flits' = [128, 256, 5]", "study.toml:4: link.replay.depth_flits: "},
      {"vary.link.lanes = { from = 1, to = 4 }", "link.lanes is 3"},
      {"vary.load = { from = 0.1, to = 0.5 }", "expected either a step or a factor"},
      {"vary.load = { from = 0, to = 1, step = 1e-7 }", "10000001 points; the limit is 1000000"},
      {"vary.load = { uniform = [0, 1] }", "say how often"},
      {"samples = 9\nvary.load = { uniform = [0, 1.01] }", "--load is 1.01"},
      {"samples = 9\nvary.link.replay.limit = { uniform = [1, 9] }", "expected a whole number"},
      {"vary.command = ['traffic idle', 'sweep study.toml']", "unknown command for a study 'sweep'"},
      {"set.out = 'result.json'", "--out has no place"},
      {"vary.fault.ber = [1e-5]", "needs a [[fault]]"},
      {"fault = { kind = 'link_down', target = 'gpu7' }", "has no gpu7"},
      {search + "values = [1, 2]\nmeasure = 'acepted_load'", "did you mean 'accepted_load'?"},
      {search + "values = [1, 3, 4]\nmeasure = 'accepted_load'", "link.lanes is 3"}};
  for (const auto& [rest, message] : cases) {
    const ProgramExit ended = sweep(kStream + rest);
    EXPECT_EQ(ended.status, 2) << rest;
    EXPECT_THAT(ended.errors, HasSubstr(message));
    EXPECT_FALSE(exists(folder.path() / "study.work")) << rest;
  }
}

TEST_F(Sweep, TheReplayDepthFoundFollowsTheBandwidthDelayProduct) {
  const auto rows = table(R"(command = "traffic stream --load 1 --duration 40us"
      system = "pair"
      vary.link.latency = ["50ns", "200ns", "800ns"]
      [search]
      key = "link.replay.depth_flits"
      values = { from = 19, to = 4000 }
      measure = "accepted_load"
      at_least = "99%")");
  ASSERT_THAT(column(rows, "target_met"), ElementsAre("true", "true", "true"));
  for (const Cells& row : rows) {
    // There and back at 25 GB/s; on top, up to two packets and the wait for an ACK's ride.
    const double product_flits = 2 * in_units(parse_time(row.at("link.latency")), kNanosecond) * 25 / 16;
    const int depth = std::stoi(row.at("link.replay.depth_flits"));
    EXPECT_GE(depth, 0.98 * product_flits);
    EXPECT_LE(depth, product_flits + 2 * 18 + 20 * 25 / 16.0);
  }
}

TEST_F(Sweep, ASearchFindsWhatTryingEveryValueWould) {
  const std::string values = "{ from = '900ns', to = '100ns', step = '100ns' }\n";
  const auto all = table(kStream + "vary.link.latency = " + values);
  const auto found = [&](double bound) {
    return table(fmt::format(
                     "{}[search]\nkey = 'link.latency'\nvalues = {}measure = 'latency_p50_ns'\nat_most = {}",
                     kStream, values, bound))
        .at(0);
  };
  for (const Cells& row : all)
    EXPECT_EQ(found(std::stod(row.at("latency_p50_ns")) + 1).at("link.latency"), row.at("link.latency"));
  EXPECT_EQ(found(1).at("target_met"), "false");
  EXPECT_EQ(found(1).at("link.latency"), "");
}

TEST_F(Sweep, UsersTextStaysText) {
  const std::string name = R"(=1+1,"a" $(touch ran);'b'.toml)";
  folder.write(name, "extends = 'pair'");
  const auto rows = table("command = 'traffic idle'\nvary.system = ['''" + name + "''']");
  EXPECT_THAT(column(rows, "system"), ElementsAre("'" + name));
  EXPECT_EQ(shell(rows.at(0).at("rerun")).status, 0);
  EXPECT_FALSE(exists(folder.path() / "ran"));
}

TEST_F(Sweep, PartsFillOneFolder) {
  const std::string whole = sweep(kStream + "seeds = 5", "--work-dir whole").output;
  const ProgramExit joined =
      shell("for k in 0 2; do nvlsim sweep study.toml --part $k/3; done; nvlsim sweep study.toml");
  EXPECT_THAT(joined.errors, HasSubstr("2 of 5 points to run"));
  EXPECT_EQ(joined.output, whole);
  EXPECT_THAT(shell("PATH=$2 nvlsim sweep study.toml --slurm").errors, HasSubstr("not on the PATH"));
}

TEST_F(Sweep, TheExamplesAreGood) {
  for (const auto& file : std::filesystem::directory_iterator(project_path("traces/studies"))) {
    if (file.path().extension() != ".toml") continue;
    const ProgramExit ended = shell(
        fmt::format("nvlsim $(grep -q '^# A campaign' '{0}' && echo campaign || echo sweep) '{0}' --dry-run",
                    file.path().string()));
    EXPECT_EQ(ended.status, 0) << ended.errors;
  }
}

}  // namespace
}  // namespace nvlsim::test
