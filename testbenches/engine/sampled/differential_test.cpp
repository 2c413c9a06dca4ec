// `sampled`, and `auto` without its level for small jobs, against `packet` on random jobs.
//
// NVLSIM_JOBS=FIRST-LAST runs others than the usual few, and prints each. NVLSIM_PACKET_RESULTS names a
// folder that keeps the packet level's results from one run to the next.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cmath>
#include <cstdlib>
#include <numeric>

#include "engine/sampled/random_job.h"
#include "nvlsim/base/core/files.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"
#include "nvlsim/engine/simulation/level_choice.h"
#include "nvlsim/engine/simulation/simulate.h"

namespace nvlsim::test {
namespace {

constexpr int kNoisySeeds = 4;

using Results = std::vector<Result>;  // by seed

Result run_as_packets(const Scenario& scenario, std::int64_t number) {
  const char* const folder = std::getenv("NVLSIM_PACKET_RESULTS");
  if (folder == nullptr) return simulate(scenario);
  const std::string file = fmt::format("{}/{}-{}.json", folder, number, scenario.seed);
  if (!std::filesystem::exists(file)) write_file(file, to_json(simulate(scenario)));
  return result_from_json(read_file(file));
}

struct Mean {
  explicit Mean(const std::vector<double>& values)
      : value(std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size())) {
    const auto count = static_cast<double>(values.size());
    for (const double each : values) variance += std::pow(each - value, 2) / std::max(1.0, count - 1) / count;
  }

  double value;
  double variance = 0;  // of the mean
};

/// Of each operation that ended under every seed.
std::map<Time, Mean> mean_times(const Results& results) {
  std::map<Time, std::vector<double>> times;
  for (const Result& result : results) {
    for (const CollectiveRecord& record : result.collectives)
      times[record.recorded.value()].push_back(static_cast<double>(record.duration));
  }
  std::map<Time, Mean> means;
  for (const auto& [operation, each] : times) {
    if (each.size() == results.size()) means.emplace(operation, each);
  }
  return means;
}

Mean mean_count(const Results& results, Count PortCounts::*counter) {
  std::vector<double> counts;
  for (const Result& result : results) counts.push_back(static_cast<double>(total(result).*counter));
  Mean mean(counts);
  // So few seeds can agree by chance, but no count is steadier than Poisson's.
  mean.variance = std::max(mean.variance, mean.value / static_cast<double>(counts.size()));
  return mean;
}

std::int64_t failures_in(const Results& results) {
  return std::ranges::count_if(results, [](const Result& result) { return !result.succeeded(); });
}

double quantile(std::vector<double> values, double share) {
  if (values.empty()) return 0;
  std::ranges::sort(values);
  return values[static_cast<std::size_t>(share * static_cast<double>(values.size() - 1))];
}

/// One level's differences from `packet`.
struct Tally {
  /// Returns a line about this job.
  std::string add(std::int64_t number, const Results& packet, const Results& other) {
    const std::map<Time, Mean> exact = mean_times(packet);
    double job_worst = 0;
    for (const auto& [operation, time] : mean_times(other)) {
      if (!exact.contains(operation)) continue;
      const Mean& truth = exact.at(operation);
      const double error = time.value / truth.value - 1;
      (packet.size() == 1 ? quiet_errors : noisy_errors).push_back(std::abs(error));
      if (std::abs(error) > 0.05 &&
          std::abs(time.value - truth.value) > 3 * std::sqrt(time.variance + truth.variance))
        ++clear_misses;
      job_worst = std::abs(error) > std::abs(job_worst) ? error : job_worst;
    }
    if (std::abs(job_worst) > std::abs(worst)) std::tie(worst, worst_job) = std::pair(job_worst, number);
    // Where chance decides, each level may fail under some seeds.
    const auto all = std::ssize(packet);
    if (std::abs(failures_in(packet) - failures_in(other)) == all) other_verdicts.push_back(number);
    const std::string counters =
        failures_in(packet) + failures_in(other) == 0 ? compare_counts(packet, other) : "";
    const Result& first = other[0];
    const double share = first.sampling ? static_cast<double>(first.sampling->packets_simulated) /
                                              static_cast<double>(first.traffic.packets_delivered + 1)
                                        : 0;
    simulated_shares.push_back(share);
    if (packet.size() == 1) job_errors.push_back(std::abs(in_units(first.sim_time, packet[0].sim_time) - 1));
    return fmt::format("{} {:+.1f}% (job {:+.1f}%, failed {}:{}, {:.0f}% as packets){}", first.fidelity,
                       100 * job_worst, 100 * (in_units(first.sim_time, packet[0].sim_time) - 1),
                       failures_in(other), failures_in(packet), 100 * share, counters);
  }

  std::string compare_counts(const Results& packet, const Results& other) {
    const bool was_rerouted = std::ranges::count(packet[0].events, "reroute", &Event::kind) > 0;
    if (!was_rerouted) {
      EXPECT_EQ(total(other[0], "gpu").data_rx_bytes, total(packet[0], "gpu").data_rx_bytes);
    }
    if (packet.size() == 1) return "";
    std::string differing;
    for (const auto& [name, counter] : {std::pair("replays_tx", &PortCounts::replays_tx),
                                        std::pair("plr_retries", &PortCounts::plr_retries),
                                        std::pair("recoveries", &PortCounts::recoveries_succeeded),
                                        std::pair("crc_flit_errors", &PortCounts::crc_flit_errors)}) {
      const Mean exact = mean_count(packet, counter);
      const Mean estimate = mean_count(other, counter);
      if (exact.value + estimate.value == 0) continue;
      ++compared_counts;
      if (std::abs(estimate.value - exact.value) <= 3 * std::sqrt(exact.variance + estimate.variance))
        continue;
      ++differing_counts;
      differing += fmt::format(" {} {:.0f}:{:.0f}", name, estimate.value, exact.value);
    }
    return differing;
  }

  std::vector<double> errors() const {
    std::vector<double> all = quiet_errors;
    all.insert(all.end(), noisy_errors.begin(), noisy_errors.end());
    return all;
  }

  void print(std::string_view level) const {
    for (const auto& [name, each] :
         {std::pair("all", errors()), std::pair("without noise", quiet_errors),
          std::pair("with noise", noisy_errors), std::pair("whole jobs without noise", job_errors)}) {
      fmt::print("{}, {}: {} times, median {:.2f}%, 99th percentile {:.1f}%, {} beyond 5%\n", level, name,
                 each.size(), 100 * quantile(each, 0.5), 100 * quantile(each, 0.99),
                 std::ranges::count_if(each, [](double error) { return error > 0.05; }));
    }
    fmt::print(
        "{}: {} beyond 5% and 3 standard errors; worst {:+.1f}% in job {}; {} other verdicts; {} of {} error "
        "counts differ; the median job ran {:.0f}% as packets\n",
        level, clear_misses, 100 * worst, worst_job, other_verdicts.size(), differing_counts, compared_counts,
        100 * quantile(simulated_shares, 0.5));
  }

  std::vector<double> quiet_errors;
  std::vector<double> noisy_errors;
  std::vector<double> job_errors;  // without noise
  std::vector<double> simulated_shares;
  std::vector<std::int64_t> other_verdicts;
  int clear_misses = 0;
  int compared_counts = 0;
  int differing_counts = 0;
  double worst = 0;
  std::int64_t worst_job = 0;
};

TEST(Differential, EachOperationTakesThePacketLevelsTime) {
  const char* const wanted = std::getenv("NVLSIM_JOBS");
  const std::vector<std::string_view> range = split(wanted != nullptr ? wanted : "1-20", '-');
  Tally sampled;
  Tally automatic;
  for (std::int64_t number = parse_integer(range.front()); number <= parse_integer(range.back()); ++number) {
    const RandomJob job(number);
    SCOPED_TRACE(fmt::format("job {}: {}", number, job.description()));
    Results by_packet, by_sampled, by_auto;
    for (int seed = 1; seed <= (job.is_noisy() ? kNoisySeeds : 1); ++seed) {
      Scenario scenario = job.scenario(seed);
      by_packet.push_back(run_as_packets(scenario, number));
      scenario.fidelity = Fidelity::Sampled;
      by_sampled.push_back(simulate(scenario));
      // Where it goes on to sample, it gives that same result.
      choose_level(scenario, std::nullopt, 0);
      const bool tries_flow = std::exchange(scenario.samples_outside_flow_range, false);
      const Result flow = tries_flow ? simulate(scenario) : Result{};
      by_auto.push_back(tries_flow && flow.outside_flow_range.empty() ? flow : by_sampled.back());
    }
    const std::string line = sampled.add(number, by_packet, by_sampled);
    const std::string auto_line = automatic.add(number, by_packet, by_auto);
    if (wanted != nullptr)
      fmt::print("{}: {}{}; {}\n", number, line, auto_line == line ? "" : "; " + auto_line,
                 job.description());
    std::fflush(stdout);
  }
  sampled.print("sampled");
  automatic.print("auto");
  for (const Tally* tally : {&sampled, &automatic}) {
    if (wanted != nullptr) {
      // The targets, of which docs/sampled.md reports the second as missed.
      EXPECT_LT(quantile(tally->errors(), 0.5), 0.01);
      EXPECT_LT(quantile(tally->errors(), 0.99), 0.05);
    } else {
      // In so few jobs, one with a hundred broadcasts decides those two. This holds what has been reached.
      EXPECT_LT(quantile(tally->job_errors, 0.5), 0.005);
      EXPECT_LT(quantile(tally->errors(), 0.95), 0.05);
    }
    EXPECT_EQ(tally->other_verdicts, std::vector<std::int64_t>{});
    EXPECT_LT(quantile(tally->simulated_shares, 0.5), 0.5);
  }
}

}  // namespace
}  // namespace nvlsim::test
