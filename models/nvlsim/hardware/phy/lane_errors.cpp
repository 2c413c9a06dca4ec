#include "nvlsim/hardware/phy/lane_errors.h"

#include "nvlsim/base/coding/error_odds.h"

namespace nvlsim {
namespace {

/// Draws a path through the lane's ErrorChain.
class MarkovErrors final : public ErrorProcess {
 public:
  explicit MarkovErrors(const Config& config) : random_(config.random) {}

  std::int64_t start(const Noise& noise) override {
    chain_ = ErrorChain(noise);
    right_symbols_ = Geometric(chain_.enter);
    bit_in_symbol_ = 0;
    at_burst_end_ = false;
    return bits_to_error(right_symbols_(random_));
  }

  std::int64_t next_gap_bits() override {
    if (!chain_.precoded)
      return bits_to_error(random_.chance(chain_.stay) ? 1 : 2 + right_symbols_(random_)) - 1;
    const Geometric symbols =
        std::exchange(at_burst_end_, !at_burst_end_) ? right_symbols_ : Geometric(1 - chain_.stay);
    return bits_to_error(1 + symbols(random_)) - 1;
  }

 private:
  /// From the last wrong bit to one in the symbol that lies `symbols` after its own.
  std::int64_t bits_to_error(std::int64_t symbols) {
    const int bit = chain_.symbol_bits == 1 ? 0 : static_cast<int>(random_.below(2));
    return symbols * chain_.symbol_bits + bit - std::exchange(bit_in_symbol_, bit);
  }

  Random random_;
  ErrorChain chain_;
  Geometric right_symbols_;
  int bit_in_symbol_ = 0;
  bool at_burst_end_ = false;
};

}  // namespace

PolicyCatalog<ErrorProcess>& error_processes() {
  static PolicyCatalog<ErrorProcess> catalog("link.error_process", {{"markov", factory_of<MarkovErrors>()}});
  return catalog;
}

void LaneErrors::set_noise(const ErrorProcess::Noise& noise) {
  if (!process_) process_ = error_processes().make(*name_, {random_});
  const std::int64_t first_error = process_->start(noise);
  next_error_ = noise.ber > 0 ? first_error : Geometric::kEndless;
}

void LaneErrors::corrupt(BitString& pattern, int bits) {
  for (; next_error_ < bits; next_error_ += 1 + process_->next_gap_bits())
    pattern.flip(static_cast<int>(next_error_));
  skip(bits);
}

}  // namespace nvlsim
