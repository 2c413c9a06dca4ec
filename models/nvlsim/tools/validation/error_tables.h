// How far predicted experiments are from their measurements, for a person.
#pragma once

#include <span>

#include "nvlsim/tools/validation/experiments.h"

namespace nvlsim {

struct SizeBand {
  const char* name;
  std::int64_t least_bytes;
  std::int64_t most_bytes;
};

struct ErrorSummary {
  std::string system;
  std::string collective;
  const SizeBand* band;
  int readings;
  double median_error;  // of the absolute errors
  double worst_error;   // with its sign
};

/// For each system, collective and band that has readings.
std::vector<ErrorSummary> summarize_errors(std::span<const Experiment> experiments);

/// The errors by system, collective and size band, the plateaus and the copies.
std::string error_tables(std::span<const Experiment> experiments);
/// Measured against predicted, size by size.
std::string readings_table(const Experiment& experiment);

double bus_gbytes_per_s(const Experiment& experiment, std::int64_t size_bytes, double time_us);

}  // namespace nvlsim
