// The calibrated model against the bundled measurements, and the tools that compare and fit.
#include <gmock/gmock.h>

#include <cmath>

#include "nvlsim/base/core/units.h"
#include "nvlsim/tools/validation/error_tables.h"
#include "nvlsim/tools/validation/fit.h"
#include "nvlsim/tools/validation/held_out.h"
#include "support/simulation.h"

namespace nvlsim::test {
namespace {

std::vector<Experiment> predicted_experiments(const Assignments& assignments = {}) {
  std::vector<Experiment> experiments = experiments_of(bundled_measurements(), bundled_copy_measurements());
  for (Experiment& experiment : experiments) Predictor(experiment).predict(Fidelity::Flow, assignments);
  return experiments;
}

bool is_recent(const std::string& system) {
  return system.starts_with("hgx-") || system.starts_with("gb200");
}

std::vector<std::string> missed_medians(const std::vector<Experiment>& experiments) {
  constexpr auto kHeld =
      std::to_array<std::string_view>({"all_reduce", "all_gather", "reduce_scatter", "alltoall"});
  std::vector<std::string> missed;
  for (const ErrorSummary& summary : summarize_errors(experiments)) {
    if (!is_recent(summary.system) || std::ranges::count(kHeld, summary.collective) == 0 ||
        summary.band->most_bytes != kLargestSize)
      continue;
    if (summary.median_error > (summary.band->least_bytes == kLargeBytes ? 0.04 : 0.1))
      missed.push_back(summary.system + " " + summary.collective + " " + summary.band->name);
  }
  return missed;
}

TEST(Accuracy, MedianErrorsAreWithinFourPercentFrom64MibAndTenOverAllSizes) {
  // docs/calibration.md reports these as missed.
  EXPECT_THAT(missed_medians(predicted_experiments()),
              testing::ElementsAre("gb200-nvl72 alltoall from 64 MiB", "hgx-a100 alltoall all sizes",
                                   "hgx-h800 all_reduce from 64 MiB"));
  EXPECT_GT(missed_medians(predicted_experiments({{"nccl.kernel_limits", "false"}})).size(), 20);
}

TEST(Accuracy, ThePlateausAreWithinThreePercent) {
  for (const auto& [system, algorithm, gbytes_per_s] : {std::tuple("hgx-a100", Algorithm::Auto, 232),
                                                        {"hgx-h100", Algorithm::Ring, 367},
                                                        {"hgx-h100", Algorithm::Nvls, 480},
                                                        {"hgx-b200", Algorithm::Ring, 682},
                                                        {"hgx-b200", Algorithm::Nvls, 845}}) {
    for (const std::int64_t gibibytes : {8, 16}) {
      const Result result =
          run_collective({system, {}, "", Fidelity::Flow},
                         {.kind = CollectiveKind::AllReduce, .bytes = gibibytes << 30}, algorithm);
      EXPECT_NEAR(result.collectives.at(0).bus_gbytes_per_s() / gbytes_per_s, 1, 0.03)
          << system << " " << gbytes_per_s;
    }
  }
}

TEST(Accuracy, CopiesAndOlderSystemsAreWithinTheirBounds) {
  std::vector<double> two_way_errors;
  std::vector<std::string> missed_one_way;
  for (const Experiment& experiment : predicted_experiments()) {
    SCOPED_TRACE(experiment.system + " " + experiment.name());
    const Reading& last = experiment.readings.back();
    const double rate_error = std::abs(last.measured_us / last.predicted_us - 1);
    if (!experiment.copy) {
      EXPECT_TRUE(is_recent(experiment.system) || last.size_bytes < kLargeBytes || rate_error < 0.15)
          << rate_error;
      continue;
    }
    if (experiment.copy->host_staged) continue;
    const auto [test, engine, bytes] = experiment.copy->benchmark;
    if (test == CopyTest::Bidir) two_way_errors.push_back(rate_error);
    EXPECT_TRUE(test != CopyTest::Bidir || experiment.copy->links > 0 || rate_error < 0.15) << rate_error;
    if (test <= CopyTest::Read && rate_error >= 0.05)
      missed_one_way.push_back(experiment.system + " " + experiment.name());
    EXPECT_TRUE(test != CopyTest::Latency || engine == CopyEngine::Ce || std::abs(last.error()) < 0.1)
        << last.error();
  }
  EXPECT_LT(median(two_way_errors), 0.1);
  // Their two sources differ by more than the target.
  EXPECT_THAT(missed_one_way, testing::ElementsAre("hgx-b200 write sm", "hgx-h100 write sm"));
}

TEST(Accuracy, TheMediansOfTodaysWorkloadsAreWithinTheirTargets) {
  const std::vector<HeldOutErrors> groups = held_out_errors(bundled_measurements());
  ASSERT_EQ(groups.size(), 14);
  std::vector<std::string> missed;
  for (const auto& [group, by_fit] : groups) {
    const std::map<std::string, double> own{
        {"NCCL", 0.04}, {"NCCL from 64 MiB", 0.02}, {"NCCL on a100-quad", 0.06}};
    const double target = own.contains(group) ? own.at(group) : group.ends_with("GB300s") ? 0.05 : 0.1;
    if (by_fit[0].value().median > target) missed.push_back(group);
  }
  EXPECT_THAT(missed, testing::ElementsAre("NCCL from 64 MiB", "NCCL on a100-quad"));
  // Every row has its folds, and they are not the whole fit.
  const auto& [fitted, without_source, without_count] = groups.at(0).by_fit;
  EXPECT_EQ(without_source.value().readings, fitted.value().readings);
  EXPECT_EQ(without_count.value().readings, fitted.value().readings);
  EXPECT_GT(without_source.value().median, fitted.value().median);
}

TEST(Predictor, GivesWhatAWholeSimulationGivesAtEachLevel) {
  Experiment experiment{.system = "hgx-b200",
                        .gpus = 8,
                        .kind = CollectiveKind::AllReduce,
                        .readings = {{64 << 10}, {4 << 20}}};
  Predictor predictor(experiment);
  predictor.predict(Fidelity::Packet);
  const std::vector<Reading> packet = experiment.readings;
  predictor.predict();
  Scenario scenario = scenario_of({"hgx-b200", {}, "", Fidelity::Flow});
  scenario.work = experiment.work(scenario.system);
  const Result whole = simulate(scenario);
  for (std::size_t n = 0; n < packet.size(); ++n) {
    EXPECT_DOUBLE_EQ(experiment.readings[n].predicted_us,
                     in_units(whole.collectives.at(n).duration, kMicrosecond));
    EXPECT_NEAR(packet[n].predicted_us / experiment.readings[n].predicted_us, 1, 0.03);
  }
}

TEST(Experiments, TakeTheMedianOfLikeSources) {
  const auto row = [](const char* source, Launch launch, std::int64_t bytes, double time_us) {
    return MeasuredRow{source,          "hgx-h100", 8,     CollectiveKind::AllReduce,
                       Algorithm::Auto, launch,     bytes, time_us};
  };
  using enum Launch;
  const std::vector<Experiment> experiments = experiments_of(std::vector{
      row("a", PerGpu, 1024, 15), row("b", SingleThread, 1024, 40), row("a", PerGpu, kLargeBytes, 300),
      row("b", SingleThread, kLargeBytes, 310), row("c", SingleThread, kLargeBytes, 900)});
  ASSERT_EQ(experiments.size(), 2);
  EXPECT_EQ(experiments[0].readings.at(0).measured_us, 15);
  EXPECT_EQ(experiments[0].readings.at(1).measured_us, 310);
  EXPECT_EQ(experiments[1].readings.at(0).measured_us, 40);
}

TEST(Fit, RecoversPlantedValuesAndPredictsAnotherNumberOfGpus) {
  const Assignments planted{
      {"nccl.launch_time", "11us"}, {"nccl.channel_GBps", "17"}, {"nccl.simple.fence_time", "9us"}};
  std::vector<Experiment> experiments;
  for (const int gpus : {2, 8, 4}) {
    Experiment& experiment = experiments.emplace_back(
        Experiment{.system = "hgx-h100", .gpus = gpus, .kind = CollectiveKind::AllGather});
    for (std::int64_t bytes = 1024; bytes <= 1 << 30; bytes *= 4) experiment.readings.push_back({bytes});
    Predictor(experiment).predict(Fidelity::Flow, planted);
    for (Reading& reading : experiment.readings) reading.measured_us = reading.predicted_us;
  }
  const Assignments fitted = fit(std::span(experiments).first(2), FitScope::Machine).moved;
  EXPECT_THAT(fitted, testing::Contains(testing::Pair("nccl.channel_GBps", "17")));
  Predictor(experiments[2]).predict(Fidelity::Flow, fitted);
  for (const Reading& reading : experiments[2].readings)
    EXPECT_NEAR(reading.error(), 0, 0.03) << reading.size_bytes;
}

}  // namespace
}  // namespace nvlsim::test
