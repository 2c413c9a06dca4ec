#include "nvlsim/phy/error_process.h"

namespace nvlsim {

ErrorChain::ErrorChain(const LaneCondition& condition, const LinkParameters& link) {
  if (condition.signal != LaneSignal::Live) {
    // Scrambled data agrees with noise, or with a constant, half of the time.
    enter = stay = 0.5;
    return;
  }
  precoded = link.precoding;
  symbol_bits = link.pam4 && (condition.burst > 0 || precoded) ? 2 : 1;
  const double wrong = std::min(0.5, condition.ber * symbol_bits);
  stay = std::max(condition.burst, wrong);
  enter = wrong * (1 - stay) / (1 - wrong);
}

void ErrorProcess::follow(const ErrorChain& chain) {
  chain_ = chain;
  right_symbols_ = Geometric(chain.enter);
  next_error_ = bit_in_symbol_ = 0;
  at_burst_end_ = false;
  move_on(right_symbols_(random_));
}

void ErrorProcess::corrupt(BitString& pattern, int bits) {
  while (next_error_ < bits) {
    pattern.flip(static_cast<int>(next_error_));
    if (!chain_.precoded) {
      move_on(random_.chance(chain_.stay) ? 1 : 2 + right_symbols_(random_));
    } else {
      move_on(1 + (at_burst_end_ ? right_symbols_ : Geometric(1 - chain_.stay))(random_));
      at_burst_end_ = !at_burst_end_;
    }
  }
  skip(bits);
}

void ErrorProcess::move_on(std::int64_t symbols) {
  next_error_ += symbols * chain_.symbol_bits - bit_in_symbol_;
  bit_in_symbol_ = chain_.symbol_bits == 1 ? 0 : static_cast<int>(random_.below(2));
  next_error_ += bit_in_symbol_;
}

}  // namespace nvlsim
