#include <fmt/core.h>

#include <cmath>
#include <numeric>

#include "nvlsim/data/result/result.h"
#include "nvlsim/tools/study/fault_sites.h"
#include "nvlsim/tools/study/statistics.h"
#include "tools/study/study_bench.h"

namespace nvlsim::test {
namespace {

using Campaign = StudyBench;

TEST_F(Campaign, FaultsOfKnownEffectGiveTheirOutcomesAndEachTrialRerunsAlone) {
  // With an 8-bit CRC, two wrong bits that lie 127 apart escape.
  folder.write("study.toml", R"(command = "bench all_reduce -b 256K --algorithm ring --protocol simple"
      system = "pair"
      seeds = 30
      slowed_above = 1.1
      set.link.crc.polynomial = "0x107"
      fault = [
        { kind = "polarity", target = "gpu*.link0.rx.lane*" },
        { kind = "ber", target = "gpu*.link0", ber = 2e-6 },
        { kind = "lane_down", target = "gpu*.link0.rx.lane*", at = { uniform = ["0us", "5us"] } },
        { kind = "link_down", target = "*" },
        { kind = "bit_flip", target = "gpu*.link0.tx", packet = 2, bits = [520, 647] },
      ])");
  const ProgramExit ended = shell("nvlsim campaign study.toml --out trials.csv");
  ASSERT_EQ(ended.status, 0) << ended.errors;
  const Cells expected{{"polarity", "masked"},
                       {"ber", "corrected"},
                       {"lane_down", "slowed"},
                       {"link_down", "failed"},
                       {"bit_flip", "silently_corrupted"}};
  std::map<std::string, int> counts;
  for (const Cells& row : parse_csv(file("trials.csv"))) {
    EXPECT_EQ(row.at("outcome"), expected.at(row.at("fault_kind"))) << row.at("rerun");
    if (counts[row.at("outcome")]++ > 0) continue;
    const Result alone = result_from_json(shell(row.at("rerun") + " --json").output);
    EXPECT_EQ(std::stod(row.at("sim_time_us")), in_units(alone.sim_time, kMicrosecond));
    EXPECT_EQ(std::stoull(row.at("corrupted")), alone.integrity.value().corrupted);
  }
  EXPECT_EQ(counts.size(), 5);
  const std::string json = shell("nvlsim campaign study.toml --json | tr -d ' \\n'").output;
  for (const auto& [outcome, count] : counts) {
    EXPECT_THAT(ended.output,
                testing::ContainsRegex(fmt::format("\n{} +{} +{:.2f}%", outcome, count, count / 0.3)));
    EXPECT_THAT(json, testing::HasSubstr(fmt::format(R"("{}":{{"trials":{},)", outcome, count)));
  }
}

TEST_F(Campaign, EverySettingMeetsTheSameFaults) {
  folder.write("study.toml", R"(command = "bench all_reduce -b 256K"
      system = "pair"
      seeds = 4
      set.topology.links = 4
      vary.fabric.on_link_failure = ["reroute", "abort"]
      fault = { kind = "link_down", target = "gpu0.link*" })");
  const std::string summary = shell("nvlsim campaign study.toml --out trials.csv").output;
  EXPECT_THAT(summary, testing::ContainsRegex("= reroute.*\nfailed +0 .*= abort.*\nfailed +4 "));
  const auto targets = column(parse_csv(file("trials.csv")), "fault_target");
  ASSERT_EQ(targets.size(), 8);
  EXPECT_TRUE(std::equal(targets.begin(), targets.begin() + 4, targets.begin() + 4));
}

TEST_F(Campaign, DrawsOneTrayHoweverItIsSpelled) {
  folder.write("study.toml", R"(command = "bench all_reduce"
      system = "gb200-nvl72"
      seeds = 1
      fault = { kind = "switch_down", target = "switch-tray*" })");
  EXPECT_THAT(shell("nvlsim campaign study.toml --dry-run").output,
              testing::ContainsRegex("=switch_tray[0-8]"));
}

TEST_F(Campaign, WeightsSetTheMixAndEvenARareFaultIsCheckedAhead) {
  const std::string study = R"(command = "bench all_reduce"
      system = "pair"
      seeds = 400
      fault = [{ kind = "reversal", target = "*", weight = 3 }, { kind = "link_down", target = "*" },
               { kind = "ber", weight = 1e-9, ber = 1e-5, target = )";
  folder.write("study.toml", study + "'gpu1' }]");
  EXPECT_NEAR(std::stoi(shell("nvlsim campaign study.toml --dry-run | grep -c reversal").output), 300, 30);
  folder.write("study.toml", study + "'gpu2' }]");
  EXPECT_THAT(shell("nvlsim campaign study.toml").errors,
              testing::ContainsRegex("study.toml:5: .*has no gpu2"));
}

TEST(FaultSites, EachPlaceThatAPatternCoversIsAsLikely) {
  const auto sites = [](const std::string& system, const std::string& pattern, int count) {
    std::vector<std::string> drawn(count);
    for (int n = 0; n < count; ++n) drawn[n] = draw_site({"--system", system}, pattern, (n + 0.5) / count);
    return drawn;
  };
  using testing::ElementsAre;
  EXPECT_THAT(sites("hgx-h100", "GPU2-3.link0,17.rx", 4),
              ElementsAre("gpu2.link0.rx", "gpu2.link17.rx", "gpu3.link0.rx", "gpu3.link17.rx"));
  EXPECT_THAT(sites("hgx-h100", "gpu1.link5.tx.lane*", 2),
              ElementsAre("gpu1.link5.tx.lane0", "gpu1.link5.tx.lane1"));
  // These switches differ in their numbers of links.
  EXPECT_THAT(sites("hgx-h100", "switch*", 4), ElementsAre("switch0", "switch1", "switch2", "switch3"));
  EXPECT_THAT(sites("gb200-nvl72", "switch_tray*", 3),
              ElementsAre("switch_tray1", "switch_tray4", "switch_tray7"));
  EXPECT_THAT(sites("pair", "*", 2), ElementsAre("gpu0.link0", "gpu1.link0"));
}

TEST(Statistics, IntervalsAreThoseOfTheTables) {
  const Interval share = share_interval(81, 263);
  EXPECT_NEAR(share.low, 0.2553, 5e-5);
  EXPECT_NEAR(share.high, 0.3662, 5e-5);
  EXPECT_EQ(share_interval(0, 20).low, 0);
  EXPECT_NEAR(share_interval(0, 20).high, 0.1611, 5e-5);

  std::vector<double> ranks(100);
  std::iota(ranks.begin(), ranks.end(), 1);
  EXPECT_THAT(quantile_interval(ranks, 0.5), testing::FieldsAre(50, 40, 61));
  EXPECT_TRUE(std::isinf(quantile_interval(ranks, 0.99).high));
  // The mean of 1 to n has a variance of (n + 1) / 12.
  for (const auto& [n, t] : {std::pair(2, 12.706), {3, 4.303}, {5, 2.776}, {10, 2.262}, {100, 1.984}}) {
    const Interval mean = mean_interval(std::span(ranks).first(n));
    EXPECT_NEAR((mean.high - mean.value) / std::sqrt((n + 1) / 12.0), t, 5e-4);
  }
}

}  // namespace
}  // namespace nvlsim::test
