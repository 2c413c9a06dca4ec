// The simulator's random streams. A policy that draws from the one it is given repeats with --seed.
#pragma once

#include <cstdint>
#include <limits>
#include <string_view>

namespace nvlsim {

/// Spreads every bit of `value` over the whole word (Steele, Lea and Flood's SplitMix64 finaliser).
constexpr std::uint64_t mix(std::uint64_t value) {
  value = (value ^ (value >> 30)) * 0xBF58476D1CE4E5B9;
  value = (value ^ (value >> 27)) * 0x94D049BB133111EB;
  return value ^ (value >> 31);
}

/// A stream of its own for each named user, so that a fault on one lane does not reshuffle the others. The
/// distributions of <random> accept it. The state is one word, as a large fabric has a hundred thousand.
class Random {
 public:
  using result_type = std::uint64_t;

  Random(std::uint64_t seed, std::string_view name) : state_(mix(seed)) {
    for (const char letter : name) state_ = mix(state_ + static_cast<unsigned char>(letter));
  }

  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return std::numeric_limits<result_type>::max(); }
  result_type operator()() { return mix(state_ += 0x9E3779B97F4A7C15); }

  /// In (0, 1].
  double uniform() { return static_cast<double>(static_cast<std::int64_t>((*this)() >> 11) + 1) * 0x1p-53; }
  bool chance(double probability) { return uniform() <= probability; }
  std::uint32_t below(std::uint32_t bound) {
    return static_cast<std::uint32_t>(((*this)() >> 32) * bound >> 32);
  }

 private:
  std::uint64_t state_;
};

}  // namespace nvlsim
