#include "nvlsim/tools/study/statistics.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "nvlsim/base/core/distributions.h"

namespace nvlsim {
namespace {

constexpr double kTail = 0.025;
constexpr double kUnbounded = std::numeric_limits<double>::infinity();

/// The largest k for which fewer than k of `trials` succeed with a chance of at most kTail.
std::int64_t lower_rank(std::int64_t trials, double chance) {
  std::int64_t rank = 0;
  while (rank < trials && binomial_cdf(trials, chance, rank) <= kTail) ++rank;
  return rank;
}

}  // namespace

Interval share_interval(std::int64_t hits, std::int64_t trials) {
  const auto n = static_cast<double>(trials);
  const double share = static_cast<double>(hits) / n;
  const double pull = kConfidenceZ * kConfidenceZ / n;
  const double centre = (share + pull / 2) / (1 + pull);
  const double reach = std::sqrt(pull * (share * (1 - share) + pull / 4)) / (1 + pull);
  return {share, hits == 0 ? 0 : centre - reach, hits == trials ? 1 : centre + reach};
}

Interval quantile_interval(std::span<const double> sorted, double quantile) {
  const std::int64_t n = std::ssize(sorted);
  const auto rank = static_cast<std::int64_t>(std::ceil(quantile * static_cast<double>(n) - 1e-9));
  const std::int64_t from_bottom = lower_rank(n, quantile);
  const std::int64_t from_top = lower_rank(n, 1 - quantile);
  return {sorted[std::clamp<std::int64_t>(rank, 1, n) - 1],
          from_bottom > 0 ? sorted[from_bottom - 1] : -kUnbounded,
          from_top > 0 ? sorted[n - from_top] : kUnbounded};
}

Interval mean_interval(std::span<const double> values) {
  const auto n = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / n;
  if (values.size() < 2) return {mean, -kUnbounded, kUnbounded};
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  const double t = students_t_quantile(n - 1, 1 - kTail);
  const double reach = t * std::sqrt(squares / (n - 1) / n);
  const double floor = std::ranges::min(values) >= 0 ? 0 : -kUnbounded;
  return {mean, std::max(floor, mean - reach), mean + reach};
}

}  // namespace nvlsim
