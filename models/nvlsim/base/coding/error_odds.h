// How likely a lane's errors are to be more than a code can correct. Idle lanes, the flow level and the
// diagnosis of real counters all take their odds from here.
#pragma once

#include <span>
#include <vector>

#include "nvlsim/base/protocol/line_format.h"
#include "nvlsim/plugin.h"

namespace nvlsim {

/// A lane's errors as a two-state Markov chain over line symbols, each either right or wrong. A wrong PAM4
/// symbol is off by one level, which Gray coding makes one wrong bit. Independent errors are the chain whose
/// next state does not depend on the last.
struct ErrorChain {
  ErrorChain() = default;
  explicit ErrorChain(const ErrorProcess::Noise& noise);

  double wrong_share() const { return enter == 0 ? 0 : enter / (1 - stay + enter); }
  /// What the receiver sees, which precoding changes.
  double bit_error_rate() const { return wrong_share() * (precoded ? 2 * (1 - stay) : 1) / symbol_bits; }

  double enter = 0;  // the chance that a wrong symbol follows a right one
  double stay = 0;   // ... or a wrong one
  int symbol_bits = 1;
  bool precoded = false;  // only the changes of state show: one error where a burst starts, one after its end
};

/// Entry k is the chance of k wrong symbols, and the last entry that of more than can be corrected.
using ErrorOdds = std::vector<double>;

/// For a Reed-Solomon codeword or an uncoded flit, which is spread over the lanes of `chains`.
ErrorOdds codeword_odds(const FecBlock& block, std::span<const ErrorChain> chains);
/// For what one of `width` lanes spoils by itself: a Hamming word, or its part of an uncoded flit.
ErrorOdds lane_word_odds(const FecBlock& block, const ErrorChain& chain, int width);

}  // namespace nvlsim
