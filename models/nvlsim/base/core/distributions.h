// Boost.Math's distributions. Its headers are slow to compile, so only one file includes them.
#pragma once

#include <cstdint>

namespace nvlsim {

double students_t_quantile(double degrees_of_freedom, double probability);
/// The chance of at most `successes`.
double binomial_cdf(std::int64_t trials, double chance, std::int64_t successes);
/// The chance of `events` or more, which is at least 1.
double poisson_tail(double mean, double events);
/// The mean for which poisson_tail() is `probability`.
double poisson_mean_for_tail(double events, double probability);

}  // namespace nvlsim
