#include "nvlsim/monitoring/diagnosis/histogram_fit.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "nvlsim/base/coding/error_odds.h"

namespace nvlsim {
namespace {

constexpr double kHighestFittedBurst = 0.99;
/// Of the deviance, for one parameter at 95%.
constexpr double kAdmittedDeviance = 3.84;
/// Noise is taken to come and go only if that explains this much more, and then for less than this share of
/// the time.
constexpr double kTellingDeviance = 25;
constexpr double kHighestDuty = 0.95;
/// A deviance of more than this for each bin is no chance.
constexpr double kMisfitDispersion = 5;

/// The best rate for one burstiness.
struct Candidate {
  double burst;
  double ber;
  double duty = 1;
  double deviance = 0;
  double information = 0;  // on the logarithm of the rate
};

/// Each bin's count is Poisson, with a mean that the lanes' error chains give.
class Likelihood {
 public:
  Likelihood(const FecHistogram& histogram, const LinkParameters& link, std::vector<double> lane_shares,
             bool comes_and_goes)
      : seen_(histogram.codewords),
        link_(link),
        block_(fec_block(link)),
        shares_(std::move(lane_shares)),
        comes_and_goes_(comes_and_goes),
        bins_(seen_.size() - (histogram.has_garbage ? 1 : 0)),
        total_(histogram.total()),
        first_guess_(ber_in(histogram, link)) {}

  ErrorOdds odds(double ber, double burst) const {
    std::vector<ErrorChain> chains;
    chains.reserve(shares_.size());
    for (const double share : shares_)
      chains.emplace_back(ErrorProcess::Noise{ber * share * link_.lanes, burst, link_.pam4, link_.precoding});
    if (block_.symbol_bits == kRsSymbolBits) return codeword_odds(block_, chains);
    // A Hamming word stays on its lane.
    ErrorOdds mean(seen_.size());
    for (const ErrorChain& chain : chains)
      std::ranges::transform(mean, lane_word_odds(block_, chain, link_.lanes), mean.begin(),
                             [&](double sum, double each) { return sum + each / link_.lanes; });
    return mean;
  }

  /// Fisher's scoring, on the logarithm of the rate.
  Candidate best_for(double burst) const {
    constexpr int kMostSteps = 40;
    constexpr double kNudge = 1e-4;
    Candidate best{burst, first_guess_};
    for (int step = 0; step < kMostSteps; ++step) {
      const std::vector<double> means = means_at(best.ber, best);
      Candidate nudged = best;
      const std::vector<double> higher = means_at(best.ber * std::exp(kNudge), nudged);
      double score = 0;
      best.information = best.deviance = 0;
      for (std::size_t bin = 1; bin < bins_; ++bin) {
        const double slope = std::log(higher[bin] / means[bin]) / kNudge;
        score += (seen_[bin] - means[bin]) * slope;
        best.information += std::max(means[bin], seen_[bin] / 4) * slope * slope;
        best.deviance += deviance_of(seen_[bin], means[bin]);
      }
      const double change = best.information > 0 ? std::clamp(score / best.information, -1.0, 1.0) : 0;
      if (change * change * best.information < 1e-3) break;
      best.ber = std::min(0.1, best.ber * std::exp(change));
    }
    return best;
  }

  /// A coarse look first, as the deviance is steep and need not have one valley.
  Candidate best() const {
    constexpr int kCoarseSteps = 11;
    constexpr int kGoldenSteps = 32;
    constexpr double kStep = kHighestFittedBurst / kCoarseSteps;
    constexpr double kGoldenShare = 0.381966;
    Candidate best = best_for(0);
    for (int step = 1; step <= kCoarseSteps; ++step)
      best = std::ranges::min(best, best_for(step * kStep), {}, &Candidate::deviance);
    double low = std::max(0.0, best.burst - kStep);
    double high = std::min(kHighestFittedBurst, best.burst + kStep);
    for (int step = 0; step < kGoldenSteps; ++step) {
      const double room = high - best.burst > best.burst - low ? high - best.burst : low - best.burst;
      const Candidate trial = best_for(best.burst + kGoldenShare * room);
      if (trial.deviance < best.deviance) {
        (room > 0 ? low : high) = std::exchange(best, trial).burst;
      } else {
        (room > 0 ? high : low) = trial.burst;
      }
    }
    return best;
  }

  /// The last burstiness on the way from `best` to `end` whose deviance is within `limit`.
  double furthest_burst(const Candidate& best, double end, double limit) const {
    if (best_for(end).deviance <= limit) return end;
    const double way = end > best.burst ? 1 : -1;
    return best.burst +
           way * solve_rising([&](double distance) { return best_for(best.burst + way * distance).deviance; },
                              limit, std::abs(end - best.burst));
  }

  /// The deviance for each bin that holds enough codewords to judge by, less the fitted parameters.
  double dispersion(const Candidate& best) const {
    const auto filled = std::count_if(seen_.begin() + 1, seen_.begin() + static_cast<std::ptrdiff_t>(bins_),
                                      [](double count) { return count > 0; });
    return best.deviance /
           static_cast<double>(std::max<std::ptrdiff_t>(1, filled - (comes_and_goes_ ? 3 : 2)));
  }

 private:
  static double deviance_of(double seen, double mean) {
    return seen == 0 ? 2 * mean : 2 * (seen * std::log1p((seen - mean) / mean) - (seen - mean));
  }

  /// Sets the candidate's duty to what suits this rate.
  std::vector<double> means_at(double ber, Candidate& candidate) const {
    constexpr double kLeastMean = 1e-250;
    std::vector<double> means = odds(ber, candidate.burst);
    const auto dirty = [&](const std::vector<double>& bins) {
      return std::accumulate(bins.begin() + 1, bins.begin() + static_cast<std::ptrdiff_t>(bins_), 0.0);
    };
    candidate.duty =
        comes_and_goes_ ? std::min(1.0, dirty(seen_) / std::max(kLeastMean, dirty(means) * total_)) : 1;
    for (double& mean : means) mean = std::max(kLeastMean, mean * total_ * candidate.duty);
    return means;
  }

  const std::vector<double>& seen_;
  const LinkParameters& link_;
  FecBlock block_;
  std::vector<double> shares_;
  bool comes_and_goes_;
  std::size_t bins_;
  double total_;
  double first_guess_;
};

void stretch_to(Estimate& estimate, double value) {
  estimate.low = std::min(estimate.low, value);
  estimate.high = std::max(estimate.high.value_or(value), value);
}

HistogramFit fit_with(const Likelihood& likelihood, Candidate best) {
  constexpr int kProfilePoints = 8;
  const double dispersion = likelihood.dispersion(best);
  const double limit =
      best.deviance + kAdmittedDeviance * (dispersion > kMisfitDispersion ? best.deviance : 1);
  const double lowest = likelihood.furthest_burst(best, 0, limit);
  const double highest = likelihood.furthest_burst(best, kHighestFittedBurst, limit);
  // Chance alone must not give a twin bursts, which would multiply its uncorrectable codewords.
  if (const Candidate plain = likelihood.best_for(0);
      plain.deviance <= limit && dispersion <= kMisfitDispersion)
    best = plain;
  const auto lost_at = [&](const Candidate& at, double ber) {
    return at.duty * likelihood.odds(ber, at.burst).back();
  };
  const double lost = lost_at(best, best.ber);
  HistogramFit fit{{best.ber, best.ber},
                   {lowest, best.burst, highest},
                   {lost, lost},
                   best.duty,
                   dispersion > kMisfitDispersion};
  for (int point = -1; point <= kProfilePoints; ++point) {
    const Candidate at =
        point < 0 ? best : likelihood.best_for(std::lerp(lowest, highest, 1.0 * point / kProfilePoints));
    const double reach =
        std::min(5.0, std::sqrt(std::max(0.0, limit - at.deviance) / std::max(at.information, 1e-9)));
    for (const double ber : {at.ber * std::exp(-reach), at.ber * std::exp(reach)}) {
      stretch_to(fit.ber, ber);
      stretch_to(fit.lost_share, lost_at(at, ber));
    }
  }
  return fit;
}

HistogramFit fit_on_lanes(const FecHistogram& histogram, const LinkParameters& link,
                          const std::vector<double>& shares) {
  const Likelihood steady(histogram, link, shares, false);
  const Candidate always = steady.best();
  if (always.deviance < kTellingDeviance) return fit_with(steady, always);
  const Likelihood passing(histogram, link, shares, true);
  const Candidate at_times = passing.best();
  const bool is_better =
      at_times.deviance < std::min(always.deviance - kTellingDeviance, always.deviance / 10);
  return is_better && at_times.duty < kHighestDuty ? fit_with(passing, at_times) : fit_with(steady, always);
}

}  // namespace

double FecHistogram::total() const { return std::reduce(codewords.begin(), codewords.end()); }

double FecHistogram::wrong_symbols() const {
  double symbols = 0;
  for (std::size_t bin = 1; bin + (has_garbage ? 1 : 0) < codewords.size(); ++bin)
    symbols += static_cast<double>(bin) * codewords[bin];
  return symbols;
}

double ber_in(const FecHistogram& histogram, const LinkParameters& link) {
  return histogram.wrong_symbols() / histogram.total() / fec_block(link).codeword_bits;
}

std::optional<HistogramFit> fit_histogram(const FecHistogram& histogram, const LinkParameters& link) {
  if (histogram.wrong_symbols() == 0) return std::nullopt;
  if (!histogram.lane_shares.empty()) return fit_on_lanes(histogram, link, histogram.lane_shares);
  // The errors may be on all lanes alike, or on one.
  HistogramFit fit = fit_on_lanes(histogram, link, std::vector(link.lanes, 1.0 / link.lanes));
  std::vector<double> one_lane(link.lanes);
  one_lane[0] = 1;
  const HistogramFit other = fit_on_lanes(histogram, link, one_lane);
  if (other.misfits != fit.misfits) return other.misfits ? fit : other;
  for (const auto member : {&HistogramFit::ber, &HistogramFit::burst, &HistogramFit::lost_share}) {
    stretch_to(fit.*member, (other.*member).low);
    stretch_to(fit.*member, *(other.*member).high);
  }
  return fit;
}

}  // namespace nvlsim
