#include "nvlsim/base/core/distributions.h"

#include <boost/math/distributions/binomial.hpp>
#include <boost/math/distributions/gamma.hpp>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <numbers>

namespace nvlsim {
namespace {

using InDoubles = boost::math::policies::policy<boost::math::policies::promote_double<false>>;

}  // namespace

double students_t_quantile(double degrees_of_freedom, double probability) {
  return quantile(boost::math::students_t_distribution<double, InDoubles>(degrees_of_freedom), probability);
}

double binomial_cdf(std::int64_t trials, double chance, std::int64_t successes) {
  return cdf(boost::math::binomial_distribution<double, InDoubles>(static_cast<double>(trials), chance),
             static_cast<double>(successes));
}

double poisson_tail(double mean, double events) { return boost::math::gamma_p(events, mean, InDoubles()); }

double poisson_mean_for_tail(double events, double probability) {
  // Boost's series give up on counts of billions, which are as good as normal.
  constexpr double kManyEvents = 1e8;
  if (events < kManyEvents) return boost::math::gamma_p_inv(events, probability, InDoubles());
  return events -
         std::sqrt(events) * std::numbers::sqrt2 * boost::math::erfc_inv(2 * probability, InDoubles());
}

}  // namespace nvlsim
