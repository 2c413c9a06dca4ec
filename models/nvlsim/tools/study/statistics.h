// Estimates with 95% confidence intervals. A bound that the sample is too small to give is infinite.
#pragma once

#include <cstdint>
#include <span>

namespace nvlsim {

/// Standard deviations either side of a normal estimate.
constexpr double kConfidenceZ = 1.959963984540054;

struct Interval {
  double value;
  double low;
  double high;
};

/// Wilson's interval, which also holds near 0 and 1. `trials` is at least 1.
Interval share_interval(std::int64_t hits, std::int64_t trials);
/// Between two of the values themselves, so it holds for any distribution. `sorted` is not empty.
Interval quantile_interval(std::span<const double> sorted, double quantile);
/// Student's, cut off at 0 if no value is negative. `values` is not empty.
Interval mean_interval(std::span<const double> values);

}  // namespace nvlsim
