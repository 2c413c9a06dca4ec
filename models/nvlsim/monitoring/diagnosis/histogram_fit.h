// The rate and the burstiness of a link's errors, from how many symbols its FEC had to correct in each
// codeword.
#pragma once

#include <optional>
#include <vector>

#include "nvlsim/monitoring/diagnosis/ber_estimate.h"

namespace nvlsim {

struct FecHistogram {
  /// By the symbols corrected, from 0. The last is of the codewords that were beyond correction.
  std::vector<double> codewords;
  /// Outages have added to that last count, so it says nothing of the noise.
  bool has_garbage = false;
  /// By lane, of the wrong bits. Empty if they are not shown.
  std::vector<double> lane_shares;

  double total() const;
  double wrong_symbols() const;
};

/// The mean over the lanes, as far as corrected symbols show it.
double ber_in(const FecHistogram& histogram, const LinkParameters& link);

struct HistogramFit {
  Estimate ber;  // averaged over the lanes, while the noise lasts
  Estimate burst;
  Estimate lost_share;  // of all codewords, those that FEC cannot correct
  double duty;          // the share of the time in which there was noise
  bool misfits;         // no such noise gives this shape, and the intervals are wider for that
};

/// By maximum likelihood, with profile intervals. None without a wrong symbol.
std::optional<HistogramFit> fit_histogram(const FecHistogram& histogram, const LinkParameters& link);

}  // namespace nvlsim
