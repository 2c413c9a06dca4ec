#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "nvlsim/random.h"

namespace nvlsim {

/// Bytes that depend on `seed` alone.
void fill_with_noise(std::span<std::uint8_t> bytes, std::uint64_t seed);

std::uint64_t draw_binomial(Random& random, std::uint64_t trials, double probability);
std::uint64_t draw_poisson(Random& random, double mean);

/// The number of failures before a success, drawn in one step instead of by tossing a coin for each.
class Geometric {
 public:
  static constexpr std::int64_t kEndless = std::int64_t{1} << 60;

  explicit Geometric(double success_probability = 0);
  std::int64_t operator()(Random& random) const { return failures_for(random.uniform()); }
  /// What a uniform number in (0, 1] stands for.
  std::int64_t failures_for(double uniform) const;

 private:
  double log_failure_;
};

/// The same draws, for one who makes very many: most come out of a table, and need no logarithm.
class TabulatedGeometric {
 public:
  explicit TabulatedGeometric(double success_probability);

  std::int64_t operator()(Random& random) const {
    const double uniform = random.uniform();
    const std::uint8_t failures = table_[static_cast<int>(uniform * kSteps)];
    return failures != kVaries ? failures : exact_.failures_for(uniform);
  }

 private:
  static constexpr int kSteps = 1024;
  static constexpr std::uint8_t kVaries = 255;  // within the step

  Geometric exact_;
  std::array<std::uint8_t, kSteps + 1> table_{};
};

}  // namespace nvlsim
