#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <span>
#include <string_view>

namespace nvlsim {

/// Spreads every bit of `value` over the whole word (Steele, Lea and Flood's SplitMix64 finaliser).
constexpr std::uint64_t mix(std::uint64_t value) {
  value = (value ^ (value >> 30)) * 0xBF58476D1CE4E5B9;
  value = (value ^ (value >> 27)) * 0x94D049BB133111EB;
  return value ^ (value >> 31);
}

/// Bytes that depend on `seed` alone.
void fill_with_noise(std::span<std::uint8_t> bytes, std::uint64_t seed);

/// A random stream of its own for each named user, so that a fault on one lane does not reshuffle the others.
/// The state is one word, because a large fabric has a hundred thousand of them.
class Random {
 public:
  using result_type = std::uint64_t;

  Random(std::uint64_t seed, std::string_view name);

  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return std::numeric_limits<result_type>::max(); }
  result_type operator()() { return mix(state_ += 0x9E3779B97F4A7C15); }

  /// In (0, 1].
  double uniform() { return static_cast<double>(static_cast<std::int64_t>((*this)() >> 11) + 1) * 0x1p-53; }
  bool chance(double probability) { return uniform() <= probability; }
  std::uint32_t below(std::uint32_t bound) {
    return static_cast<std::uint32_t>(((*this)() >> 32) * bound >> 32);
  }

  std::uint64_t binomial(std::uint64_t trials, double probability);
  std::uint64_t poisson(double mean);

 private:
  std::uint64_t state_;
};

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
