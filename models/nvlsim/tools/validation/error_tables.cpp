#include "nvlsim/tools/validation/error_tables.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"
#include "nvlsim/data/result/result.h"

namespace nvlsim {
namespace {

constexpr std::int64_t kSmallBytes = 64 << 10;
constexpr auto kBands = std::to_array<SizeBand>({{"to 64 KiB", 0, kSmallBytes},
                                                 {"between", kSmallBytes + 1, kLargeBytes - 1},
                                                 {"from 64 MiB", kLargeBytes, kLargestSize},
                                                 {"all sizes", 0, kLargestSize}});

std::string percent(double error) { return fmt::format("{:+.1f}%", 100 * error); }

std::string band_table(std::span<const Experiment> experiments) {
  std::map<std::pair<std::string, std::string>, std::array<std::string, kBands.size()>> rows;
  for (const ErrorSummary& summary : summarize_errors(experiments)) {
    rows[{summary.system, summary.collective}][summary.band - kBands.data()] =
        fmt::format("{:.1f}% ({})", 100 * summary.median_error, summary.readings);
  }
  if (rows.empty()) return "";
  std::string text =
      fmt::format("Median error in time, and the number of readings\n  {:18}{:20}", "system", "collective");
  for (const SizeBand& band : kBands) text += fmt::format("{:>14}", band.name);
  for (const auto& [key, cells] : rows) {
    text += fmt::format("\n  {:18}{:20}", printable(key.first), key.second);
    for (const std::string& cell : cells) text += fmt::format("{:>14}", cell.empty() ? "-" : cell);
  }
  return text + "\n\n";
}

std::string plateau_table(std::span<const Experiment> experiments) {
  std::string rows;
  for (const Experiment& experiment : experiments) {
    const Reading& last = experiment.readings.back();
    if (experiment.copy || last.size_bytes < kLargeBytes || experiment.variant.library != Library::Auto ||
        is_for_experts(experiment.variant.kernel))
      continue;
    const double measured = bus_gbytes_per_s(experiment, last.size_bytes, last.measured_us);
    const double predicted = bus_gbytes_per_s(experiment, last.size_bytes, last.predicted_us);
    rows += fmt::format("  {:18}{:20}{:5}  {:10}{:>8}{:10.1f}{:11.1f}{:>8}\n", printable(experiment.system),
                        experiment.name(), experiment.gpus, last.algorithm, exact_size(last.size_bytes),
                        measured, predicted, percent(predicted / measured - 1));
  }
  if (rows.empty()) return "";
  return fmt::format(
      "Bus bandwidth at the largest size measured, GB/s\n  {:18}{:20}{:>5}  "
      "{:10}{:>8}{:>10}{:>11}{:>8}\n{}\n",
      "system", "collective", "GPUs", "algorithm", "size", "measured", "predicted", "error", rows);
}

std::string copy_table(std::span<const Experiment> experiments, bool host_staged) {
  std::string rows;
  for (const Experiment& experiment : experiments) {
    if (!experiment.copy || experiment.copy->host_staged != host_staged) continue;
    const CopyBenchmark& benchmark = experiment.copy->benchmark;
    const double measured = copy_figure(benchmark, experiment.readings[0].measured_us);
    const double predicted = copy_figure(benchmark, experiment.readings[0].predicted_us);
    rows +=
        fmt::format("  {:18}{:20}{:5}  {:18}{:10.1f}{:11.1f}{:>8}\n", experiment.system, experiment.name(),
                    experiment.copy->links, benchmark.test == CopyTest::Latency ? "ns" : "GB/s", measured,
                    predicted, percent(predicted / measured - 1));
  }
  if (rows.empty()) return "";
  return fmt::format("Copies{}\n  {:18}{:20}{:>5}  {:18}{:>10}{:>11}{:>8}\n{}\n",
                     host_staged ? " staged through the host" : "", "system", "test", "links", "unit",
                     "measured", "predicted", "error", rows);
}

}  // namespace

std::vector<ErrorSummary> summarize_errors(std::span<const Experiment> experiments) {
  std::map<std::tuple<std::string, std::string, const SizeBand*>, std::vector<double>> groups;
  for (const Experiment& experiment : experiments) {
    for (const Reading& reading : experiment.readings) {
      for (const SizeBand& band : kBands) {
        if (!experiment.copy && reading.size_bytes >= band.least_bytes &&
            reading.size_bytes <= band.most_bytes)
          groups[{experiment.system, experiment.name(), &band}].push_back(reading.error());
      }
    }
  }
  std::vector<ErrorSummary> summaries;
  const auto magnitude = [](double error) { return std::abs(error); };
  for (auto& [key, errors] : groups) {
    const auto& [system, collective, band] = key;
    const double worst = std::ranges::max(errors, {}, magnitude);
    std::ranges::transform(errors, errors.begin(), magnitude);
    summaries.push_back({system, collective, band, static_cast<int>(errors.size()), median(errors), worst});
  }
  return summaries;
}

std::string error_tables(std::span<const Experiment> experiments) {
  return band_table(experiments) + plateau_table(experiments) + copy_table(experiments, false) +
         copy_table(experiments, true);
}

std::string readings_table(const Experiment& experiment) {
  const std::string split =
      experiment.groups.size() > 1
          ? fmt::format(", in {} groups of {} at once", experiment.groups.size(), experiment.gpus)
          : "";
  std::string text = fmt::format(
      "{} on {} GPUs of {}{}, launched {}\n  {:>10}  {:12}{:>14}{:>14}{:>9}{:>16}{:>16}\n", experiment.name(),
      experiment.gpus, printable(experiment.system), split, launch_names()[index(experiment.launch)], "size",
      "algorithm", "measured us", "predicted us", "error", "measured GB/s", "predicted GB/s");
  for (const Reading& reading : experiment.readings) {
    text += fmt::format("  {:>10}  {:12}{:14.2f}{:14.2f}{:>9}{:16.2f}{:16.2f}\n",
                        exact_size(reading.size_bytes), reading.algorithm + " " + reading.protocol,
                        reading.measured_us, reading.predicted_us, percent(reading.error()),
                        bus_gbytes_per_s(experiment, reading.size_bytes, reading.measured_us),
                        bus_gbytes_per_s(experiment, reading.size_bytes, reading.predicted_us));
  }
  return text + "\n";
}

double bus_gbytes_per_s(const Experiment& experiment, std::int64_t size_bytes, double time_us) {
  return bus_gbytes_per_s(experiment.op(), experiment.gpus, size_bytes, std::llround(time_us * kMicrosecond));
}

}  // namespace nvlsim
