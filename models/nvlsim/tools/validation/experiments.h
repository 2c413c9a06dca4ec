// Measurements as runs that the model can repeat, each figure the median of like sources.
#pragma once

#include <optional>
#include <set>
#include <span>

#include "nvlsim/tools/validation/measurements.h"

namespace nvlsim {

/// From this size up, the launch style no longer shows, and machines of one kind agree within 2%.
constexpr std::int64_t kLargeBytes = 64 << 20;

struct Reading {
  std::int64_t size_bytes;
  double measured_us;
  std::set<std::string> sources;
  // Once it has been predicted:
  double predicted_us = 0;
  std::string algorithm;
  std::string protocol;

  double error() const { return predicted_us / measured_us - 1; }
};

struct Experiment {
  std::string system;
  std::vector<std::string> settings;
  int gpus;
  CollectiveKind kind;
  Algorithm algorithm = Algorithm::Auto;
  Launch launch = Launch::PerGpu;
  /// For a copy test, which has one reading and no collective.
  std::optional<CopyMeasurement> copy;
  std::vector<Reading> readings;  // by size
  /// Where the GPUs were split: groups of `gpus` each, which ran at the same time.
  std::vector<std::vector<int>> groups;
  Variant variant;

  std::string op() const;
  /// "all_reduce", "all_reduce vllm", or "write ce".
  std::string name() const;
  /// One collective for each reading.
  CollectiveWork work(const System& machine) const;
  /// One collective of this size in each group.
  CollectiveWork work_of_groups(std::int64_t size_bytes) const;
};

/// Sources are alike if they ran the same on the same system, and below kLargeBytes launched it alike.
std::vector<Experiment> experiments_of(std::span<const MeasuredRow> measurements,
                                       std::span<const CopyMeasurement> copies = {});

double median(std::vector<double> values);

}  // namespace nvlsim
