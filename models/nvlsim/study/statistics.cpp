#include "nvlsim/study/statistics.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>

namespace nvlsim {
namespace {

constexpr double kTail = 0.025;
constexpr double kUnbounded = std::numeric_limits<double>::infinity();

/// The largest k for which fewer than k of `trials` succeed with a chance of at most kTail.
std::int64_t lower_rank(std::int64_t trials, double chance) {
  const auto n = static_cast<double>(trials);
  double log_term = n * std::log1p(-chance);
  double below = 0;
  for (std::int64_t k = 0; k < trials; ++k) {
    below += std::exp(log_term);
    if (below > kTail) return k;
    log_term += std::log((n - static_cast<double>(k)) / static_cast<double>(k + 1) * chance / (1 - chance));
  }
  return trials;
}

/// The chance that Student's |t| is below sqrt(degrees) * tan(angle), which is a finite series.
double central_chance(std::int64_t degrees, double angle) {
  const bool odd = degrees % 2 == 1;
  const double cosine = std::cos(angle);
  double term = odd ? cosine : 1;
  double sum = 0;
  for (std::int64_t power = degrees % 2; power <= degrees - 2; power += 2) {
    sum += term;
    term *= cosine * cosine * static_cast<double>(power + 1) / static_cast<double>(power + 2);
  }
  return odd ? (angle + std::sin(angle) * sum) * 2 / std::numbers::pi : std::sin(angle) * sum;
}

/// By bisection. Boost.Math has it, but would add 40 s to building and linting.
double students_t(std::int64_t degrees) {
  double angle = 0;
  for (int halvings = 2; halvings < 40; ++halvings) {
    const double larger = angle + std::ldexp(std::numbers::pi, -halvings);
    if (central_chance(degrees, larger) < 1 - 2 * kTail) angle = larger;
  }
  return std::sqrt(static_cast<double>(degrees)) * std::tan(angle);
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
  const double t = students_t(std::ssize(values) - 1);
  const double reach = t * std::sqrt(squares / (n - 1) / n);
  return {mean, mean - reach, mean + reach};
}

}  // namespace nvlsim
