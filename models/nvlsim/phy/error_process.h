#pragma once

#include "nvlsim/core/parameters.h"
#include "nvlsim/core/random.h"
#include "nvlsim/faults/channel_faults.h"
#include "nvlsim/phy/lane_bits.h"

namespace nvlsim {

/// A lane's errors as a two-state Markov chain over line symbols, each either right or wrong. A wrong PAM4
/// symbol is off by one level, which Gray coding makes one wrong bit. Independent errors are the chain whose
/// next state does not depend on the last.
struct ErrorChain {
  ErrorChain() = default;
  ErrorChain(const LaneCondition& condition, const LinkParameters& link);

  double wrong_share() const { return enter == 0 ? 0 : enter / (1 - stay + enter); }
  /// What the receiver sees, which precoding changes.
  double bit_error_rate() const { return wrong_share() * (precoded ? 2 * (1 - stay) : 1) / symbol_bits; }

  double enter = 0;  // the chance that a wrong symbol follows a right one
  double stay = 0;   // ... or a wrong one
  int symbol_bits = 1;
  bool precoded = false;  // only the changes of state show: one error where a burst starts, one after its end
};

/// Draws the distance to a lane's next wrong bit.
class ErrorProcess {
 public:
  explicit ErrorProcess(Random random) : random_(random) {}

  void follow(const ErrorChain& chain);

  std::int64_t clean_bits() const { return next_error_; }
  /// Lets no more than clean_bits() go by.
  void skip(std::int64_t bits) { next_error_ -= bits; }
  /// Lets `bits` go by, and flips the wrong ones in `pattern`.
  void corrupt(BitString& pattern, int bits);

 private:
  void move_on(std::int64_t symbols);

  Random random_;
  ErrorChain chain_;
  Geometric right_symbols_;
  std::int64_t next_error_ = Geometric::kEndless;
  int bit_in_symbol_ = 0;
  bool at_burst_end_ = false;
};

}  // namespace nvlsim
