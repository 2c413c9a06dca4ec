#include "nvlsim/base/core/random.h"

#include <boost/random/binomial_distribution.hpp>
#include <boost/random/poisson_distribution.hpp>
#include <cmath>
#include <cstring>

namespace nvlsim {

void fill_with_noise(std::span<std::uint8_t> bytes, std::uint64_t seed) {
  std::uint64_t state = mix(seed);
  for (; bytes.size() >= sizeof state; bytes = bytes.subspan(sizeof state)) {
    const std::uint64_t word = mix(++state);
    std::memcpy(bytes.data(), &word, sizeof word);
  }
  const std::uint64_t last_word = mix(++state);
  if (!bytes.empty()) std::memcpy(bytes.data(), &last_word, bytes.size());
}

std::uint64_t draw_binomial(Random& random, std::uint64_t trials, double probability) {
  if (trials == 0 || probability <= 0) return 0;
  if (probability >= 1) return trials;
  // Below this, 1 - probability is too coarse for the binomial sampler, and the Poisson limit is exact
  // enough.
  constexpr double kRare = 1e-7;
  if (probability < kRare)
    return std::min(trials, draw_poisson(random, static_cast<double>(trials) * probability));
  if (1 - probability < kRare) return trials - draw_binomial(random, trials, 1 - probability);
  return boost::random::binomial_distribution<std::int64_t>(static_cast<std::int64_t>(trials),
                                                            probability)(random);
}

std::uint64_t draw_poisson(Random& random, double mean) {
  return mean > 0 ? boost::random::poisson_distribution<std::int64_t>(mean)(random) : 0;
}

Geometric::Geometric(double success_probability) : log_failure_(std::log1p(-success_probability)) {}

std::int64_t Geometric::failures_for(double uniform) const {
  if (log_failure_ == 0) return kEndless;
  const double failures = std::log(uniform) / log_failure_;
  return failures < static_cast<double>(kEndless) ? static_cast<std::int64_t>(failures) : kEndless;
}

TabulatedGeometric::TabulatedGeometric(double success_probability) : exact_(success_probability) {
  table_.fill(kVaries);
  for (int step = 1; step < kSteps; ++step) {
    const std::int64_t most = exact_.failures_for(static_cast<double>(step) / kSteps);
    const std::int64_t least = exact_.failures_for(static_cast<double>(step + 1) / kSteps);
    if (most == least && most < kVaries) table_[step] = static_cast<std::uint8_t>(most);
  }
}

}  // namespace nvlsim
