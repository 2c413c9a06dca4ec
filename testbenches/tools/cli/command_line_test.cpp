// The program as a user's script sees it: output, files and exit status.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <sstream>

#include "nvlsim/base/core/text.h"
#include "nvlsim/data/result/result.h"
#include "support/program.h"
#include "support/refusal.h"

namespace nvlsim::test {
namespace {

using testing::HasSubstr;

class CommandLine : public ProgramBench {
 protected:
  CommandLine() { create_directory_symlink(project_path("traces"), folder.path() / "traces"); }
};

TEST_F(CommandLine, JsonIsAllThatIsPrintedAndReadsBackUnchanged) {
  const ProgramExit run = nvlsim(
      "bench all_reduce -b 4K -e 64K -f 4 -g 4 --system hgx-b200 --fidelity bit --set link.ber=1e-4 --json "
      "--log-packets");
  const Result result = result_from_json(run.output);
  EXPECT_EQ(to_json(result), run.output);
  EXPECT_EQ(result.collectives.size(), 3);
  EXPECT_EQ(result.ports.size(), 2 * 8 * 18);
  EXPECT_THAT(refusal([&] { result_from_json(run.output.substr(0, run.output.size() / 2)); }),
              HasSubstr("not a whole nvlsim result"));
  EXPECT_THAT(refusal([] { result_from_json(R"({"schema": "nvlsim.result/2"})"); }),
              HasSubstr("nvlsim.result/2"));
}

TEST_F(CommandLine, ACounterThatAGenerationLacksIsAbsent) {
  const auto counters = [&](int generation) {
    const std::string json =
        nvlsim(fmt::format("traffic idle --system pair --set link.generation={} --json", generation)).output;
    const std::size_t start = json.find("\"counters\"");
    return json.substr(start, json.find("\"truth\"") - start);
  };
  const auto has = [](const char* name) { return HasSubstr(fmt::format("\"{}\"", name)); };
  EXPECT_THAT(counters(3), testing::AllOf(has("crc_flit_errors"), has("replays_tx"),
                                          Not(has("pre_fec_errors")), Not(has("bit_errors"))));
  EXPECT_THAT(counters(4),
              testing::AllOf(has("crc_flit_errors"), has("pre_fec_errors"), Not(has("fec_histogram"))));
  EXPECT_THAT(counters(5), testing::AllOf(has("fec_histogram"), has("plr_retries"),
                                          Not(has("crc_flit_errors")), Not(has("replays_tx"))));
}

TEST_F(CommandLine, HelpIsACommandToo) {
  EXPECT_THAT(nvlsim("help").output, HasSubstr("Examples:"));
  EXPECT_THAT(nvlsim("help trace convert").output, HasSubstr("--ranks"));
}

TEST_F(CommandLine, TheSummaryGivesTheTruthBesideAStuckCounter) {
  const ProgramExit run =
      nvlsim("traffic idle --system pair --duration 1s --set link.ber=1e-6 --out run.json");
  const Count truth = result_from_json(file("run.json")).ports.at(0).truth.values.crc_flit_errors;
  EXPECT_THAT(run.output, HasSubstr(fmt::format("crc_flit_errors 65535 (in truth {})", truth)));
}

TEST_F(CommandLine, ABaselineThatFailsGivesNoSlowdown) {
  // At this error rate, chance decides whether the link survives.
  const std::string job = "bench all_reduce -b 16K --system pair --set link.ber=7e-4 --seed 12 --json";
  ASSERT_EQ(nvlsim(job).status, 1);
  const Result result = result_from_json(
      nvlsim(job + " --fault 'kind=lane_down target=gpu0.link0.rx.lane0 at=boot' --baseline").output);
  EXPECT_TRUE(result.succeeded());
  EXPECT_FALSE(result.slowdown.has_value());
  EXPECT_THAT(result.notes, testing::Contains(HasSubstr("the run without the faults failed")));
}

TEST_F(CommandLine, BenchPrintsARowForEachSize) {
  const std::string table = nvlsim("bench all_gather -b 1K -e 4K").output;
  std::vector<std::int64_t> sizes;
  for (const std::string_view line : split(trim(table), '\n')) {
    if (line.starts_with('#')) continue;
    std::istringstream row{std::string(line)};
    const std::vector<std::string> columns{std::istream_iterator<std::string>(row), {}};
    ASSERT_EQ(columns.size(), 13);
    sizes.push_back(std::stoll(columns[0]));
    EXPECT_NEAR(std::stod(columns[7]),
                static_cast<double>(sizes.back()) * 7 / 8 / std::stod(columns[5]) / 1000, 0.01);
  }
  EXPECT_THAT(sizes, testing::ElementsAre(1024, 2048, 4096));
}

TEST_F(CommandLine, ValidateReadsBenchsTableAndFitsASystemToIt) {
  const std::string bench = "bench all_reduce -b 1K -e 1G -f 4 --fidelity flow --launch single-thread ";
  folder.write("slow.log", nvlsim(bench + "--set nccl.call_time=9us --set nccl.nvls.GBps=200").output);
  const std::string validate =
      "validate slow.log --collective all_reduce -g 8 --launch single-thread --system ";
  const auto median_error = [&](const std::string& arguments) {
    const std::string table = nvlsim(validate + arguments).output;
    const std::string row = table.substr(0, table.find("% (11)"));
    return std::stod(row.substr(row.rfind(' ')));
  };
  EXPECT_GT(median_error("hgx-h100 --set gpu.copy_GBps=123 --write-system mine.toml"), 20);
  EXPECT_THAT(file("mine.toml"), HasSubstr("gpu.copy_GBps = \"123"));
  EXPECT_LT(median_error("mine.toml"), 1);
}

TEST_F(CommandLine, TheCopyMatrixShowsTheWiringAndASlowLink) {
  const auto first_row = [&](const std::string& arguments) {
    const std::string matrix = nvlsim("bench p2p --pairs all -g 4 --system dgx1-v100 " + arguments).output;
    std::istringstream row(matrix.substr(matrix.find('-', matrix.find("\n   0")) + 1));
    std::vector<double> figures(3);
    row >> figures[0] >> figures[1] >> figures[2];
    return figures;
  };
  // A link moves 25.78 GB/s, of which a header takes one flit in 17.
  const auto near = [](double links) { return testing::DoubleNear(links * 25.78 * 16 / 17, 0.1); };
  EXPECT_THAT(first_row(""), testing::ElementsAre(near(1), near(1), near(2)));
  EXPECT_THAT(first_row("--fault 'kind=lane_down target=gpu0.link0.tx.lane0 at=boot'"),
              testing::ElementsAre(near(0.5), near(1), near(2)));
}

TEST_F(CommandLine, BenchTimesAnMscclAlgorithmWithItsProtocol) {
  const std::string algorithm = project_path("testbenches/data/trace/data/msccl.xml");
  const auto sent_bytes = [&](const std::string& protocol) {
    const Result result = result_from_json(
        nvlsim("bench --msccl '" + algorithm + "' -b 64K --json --system pair --protocol " + protocol)
            .output);
    EXPECT_EQ(result.collectives.at(0).algorithm, "msccl");
    EXPECT_EQ(result.collectives.at(0).duration, result.sim_time);
    return result.ports.at(0).truth.values.data_tx_bytes;
  };
  EXPECT_GT(sent_bytes("simple"), 0);
  EXPECT_EQ(sent_bytes("ll"), 2 * sent_bytes("simple"));
}

TEST_F(CommandLine, WhatAReleaseStoredStillOpensWhole) {
  std::filesystem::copy(project_path("testbenches/tools/cli/released"), folder.path());
  const Result stored = result_from_json(file("result.json"));
  EXPECT_EQ(stored.collectives.size(), 4);
  EXPECT_EQ(stored.ports.size(), 12);
  EXPECT_GT(stored.slowdown.value().ratio, 1);
  EXPECT_THAT(nvlsim("smi result.json nvlink -e").output, HasSubstr("GPU 2"));
  EXPECT_EQ(nvlsim("report result.json --html report.html").status, 0);

  std::string settings;
  for (const auto& [key, value] : stored.parameters) {
    if (key.starts_with("link.") || key.starts_with("switch.") || key.starts_with("gpu.") ||
        key.starts_with("nccl."))
      settings += fmt::format(" --set {}={}", key, to_text(value));
  }
  const Result again = result_from_json(nvlsim("run trace.csv --system system.toml --faults faults.toml "
                                               "--algorithm ring --protocol simple --json" +
                                               settings)
                                            .output);
  ASSERT_EQ(again.ports.size(), stored.ports.size());
  for (std::size_t n = 0; n < stored.ports.size(); ++n) {
    EXPECT_EQ(again.ports[n].truth.values.data_rx_bytes, stored.ports[n].truth.values.data_rx_bytes);
    EXPECT_EQ(again.ports[n].active_lanes, stored.ports[n].active_lanes);
  }
  EXPECT_EQ(nvlsim("sweep study.toml --out points.csv").status, 0);
  EXPECT_EQ(std::ranges::count(file("points.csv"), '\n'), 5);
}

TEST_F(CommandLine, AFailedJobExitsWithOneAndStillSavesItsResult) {
  const ProgramExit run = nvlsim("traffic stream --system pair --set link.ber=1e-2 --out failed.json");
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(run.output, HasSubstr("FAILED"));
  EXPECT_TRUE(result_from_json(file("failed.json")).failure.has_value());
}

TEST_F(CommandLine, BadInputExitsWithTwoAndNamesTheCause) {
  folder.write("empty.csv", "");
  folder.write("wide.csv", "op,size,ranks\nall_reduce,1M,0-15\n");
  for (const auto& [arguments, cause] : std::map<std::string, std::string>{
           {"", "burn-in"},
           {"traffic idle --fault kind=ber ber=1e-4", "within the quotes of a --fault"},
           {"traffic idle --fault kind=ber,ber=1e-4", "with blanks between them"},
           {"smi wide.csv nvlink -e", "not a whole nvlsim result: parse error at line 1"},
           {"rnu x", "did you mean 'run'"},
           {"traffic uniform --sytem pair", "did you mean '--system'"},
           {"traffic unifrom", "did you mean 'uniform'"},
           {"traffic uniform --system hgx-h10", "did you mean 'hgx-h100'"},
           {"traffic uniform --set link.latncy=1ns", "did you mean 'link.latency'"},
           {"traffic uniform --set link.latency=0", "link.latency is 0; expected 1ns to 10us"},
           {"traffic uniform --set switch.arbiter=islp", "did you mean 'islip'"},
           {"params --set switch.arbiter=islp", "did you mean 'islip'"},
           {"traffic uniform --set sim.window=51ns", "at most the shortest latency"},
           {"traffic uniform --load 1.5", "--load is 1.5; expected 0 to 1"},
           {"traffic uniform --duration 0", "--duration is 0"},
           {"traffic uniform --payload 200", "a multiple of 16"},
           {"traffic uniform --out no/such/folder.json", "cannot write no/such/folder.json"},
           {"traffic uniform --fidelity bit --set link.latency=5us", "cannot count buffers this deep"},
           {"bench allreduce", "did you mean 'all_reduce'"},
           {"bench all_reduce -g 9", "-g is 9; expected 2 to 8"},
           {"bench all_reduce -b 2M -e 1M", "expected at least -b"},
           {"bench all_reduce --system hgx-a100 --algorithm nvls", "nvls needs switches that reduce"},
           {"bench all_reduce --test read", "are for `bench p2p`"},
           {"bench p2p --pairs 0:8", "--pairs: a GPU is 8; expected 0 to 7"},
           {"bench p2p --protocol ll", "no effect on p2p"},
           {"bench p2p --engine sm --system pcie-gen4 --set pcie.path=host_staged",
            "cannot reach each other's memory"},
           {"validate --system hgx-h100 --set switch.arbiter=islp", "did you mean 'islip'"},
           {"validate --system pair", "no measurement matches"},
           {"run missing.csv", "missing.csv"},
           {"run empty.csv", "empty"},
           {"run wide.csv", "16 ranks"}}) {
    const ProgramExit run = nvlsim(arguments);
    EXPECT_EQ(run.status, 2) << arguments;
    EXPECT_THAT(run.errors, HasSubstr(cause));
    EXPECT_EQ(run.output, "");
  }
}

TEST_F(CommandLine, ThePacketLogFollowsAnErrorToItsReplay) {
  folder.write("flip.toml",
               "[[fault]]\nkind = 'bit_flip'\ntarget = 'gpu0.link0.tx'\npacket = 1\nbits = [200]\n");
  const std::string log = nvlsim(
                              "traffic stream --system pair --duration 100ns --faults flip.toml "
                              "--log-packets --watch 'gpu*.link0'")
                              .output;
  std::size_t position = 0;
  for (const char* expected :
       {"off -> detect", "active_pending -> active", "gpu0.link0      tx posted_write 0>1",
        "gpu1.link0      rx BAD CRC", "tx replay marker, next 0", "gpu1.link0      rx posted_write 0>1"}) {
    position = log.find(expected, position);
    ASSERT_NE(position, std::string::npos) << expected;
  }
}

TEST_F(CommandLine, TheWaveformShowsEveryDataFlitInTimeOrder) {
  const Result result =
      result_from_json(nvlsim("traffic stream --system pair --duration 2us --vcd link.vcd --json").output);
  std::istringstream vcd(file("link.vcd"));
  std::string tx_flit;
  Time now = -1;
  Time data_time = 0;
  bool sends_data = false;
  for (std::string line; std::getline(vcd, line);) {
    if (line.ends_with(" tx_flit $end")) tx_flit = " " + std::string(split(line, ' ')[3]);
    if (line.starts_with('#')) {
      const Time next = std::stoll(line.substr(1));
      ASSERT_GT(next, now);
      data_time += sends_data ? next - now : 0;
      now = next;
    }
    if (line.starts_with('b') && line.ends_with(tx_flit)) sends_data = line.starts_with("b100 ");
  }
  EXPECT_GT(data_time, 0);
  EXPECT_EQ(data_time / 640, result.ports.at(0).truth.values.data_tx_bytes / 16);
}

}  // namespace
}  // namespace nvlsim::test
