// From counts to a bit error rate. The rate is taken to be steady.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "nvlsim/base/core/counters.h"
#include "nvlsim/base/core/parameters.h"
#include "nvlsim/engine/flow/goodput.h"

namespace nvlsim {

/// The truth lies within the bounds 95 times in 100 or more.
struct Estimate {
  double low;
  double likeliest;
  std::optional<double> high;  // none if the counts give only a lower bound
};

/// The 95% interval of a Poisson mean, given that the count is not 0. A link is only looked at once its
/// counter has moved, so a single error says nothing of how rare errors are.
struct CountBounds {
  double low;
  double high;
};
CountBounds poisson_bounds(Count count);

enum class ErrorEvent : std::uint8_t {
  WrongBit,
  CorrectedWord,  // of the Hamming code
  Damage,         // a failed CRC, or a codeword that Reed-Solomon gave up on
  Resend,
  ResentCodeword,
};

/// What one end of a link counted, and over how much.
struct ErrorTally {
  ErrorEvent event;
  Count count;
  bool is_floor;     // more may have happened
  double wire_bits;  // the most that the link can have carried
  /// The least that was certainly exposed: the same less the time in recoveries, or for a sender its packets.
  double exposed_bits;
  /// Whether the errors may be on one lane, and whether on all alike. FEC makes that matter.
  bool may_be_one_lane = true;
  bool may_be_all_lanes = true;
};

/// A single count cannot tell bursts from independent errors, so an interval allows for a `burst` up to this.
constexpr double kHighestUnseenBurst = 0.9;

/// Before FEC, and averaged over the link's lanes. The likeliest is for independent errors.
Estimate estimate_ber(const ErrorTally& tally, const LinkParameters& link, bool may_burst = false);

/// What a saturated sender suffers from independent errors at this rate on the lanes that `lane` names, or on
/// all.
Goodput goodput_under(const LinkParameters& link, double ber, std::optional<int> lane = std::nullopt);
/// How many codewords a retry usually sends again; 1 where packets are replayed.
double resends_per_retry(const LinkParameters& link);

/// Where a rising function reaches `wanted`, between 1e-30 and `high`.
double solve_rising(const std::function<double(double)>& function, double wanted, double high);

}  // namespace nvlsim
