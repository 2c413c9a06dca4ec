#include "nvlsim/hardware/phy/idle_errors.h"

#include <numeric>
#include <vector>

#include "nvlsim/base/core/random.h"

namespace nvlsim {
namespace {

/// How many of `trials` fall to each outcome.
std::vector<Count> draw_outcomes(const ErrorOdds& odds, Count trials, Random& random) {
  std::vector<Count> drawn(odds.size());
  // The rare outcomes go first, so that their odds are never a difference of large numbers.
  for (std::size_t k = odds.size() - 1; k > 0; --k) {
    const double remaining = std::accumulate(odds.begin(), odds.begin() + static_cast<int>(k) + 1, 0.0);
    drawn[k] = remaining > 0 ? draw_binomial(random, trials, odds[k] / remaining) : 0;
    trials -= drawn[k];
  }
  drawn[0] = trials;
  return drawn;
}

template <class Weight>
double weighted_sum(const std::vector<Weight>& weights) {
  double sum = 0;
  for (std::size_t k = 0; k < weights.size(); ++k)
    sum += static_cast<double>(k) * static_cast<double>(weights[k]);
  return sum;
}

class IdleStretch {
 public:
  IdleStretch(const LinkParameters& link, LineFormat format, std::span<const ErrorChain> chains, Count blocks,
              Random& random, PortCounts& counts)
      : block_(fec_block(link)), blocks_(blocks), random_(random), counts_(counts) {
    for (int lane = 0; lane < link.lanes; ++lane) {
      if ((format.lanes >> lane & 1) == 0) continue;
      lane_numbers_.push_back(lane);
      chains_.push_back(chains[lane]);
    }
  }

  /// Without a code, or with one for each lane, every lane spoils flits on its own.
  void count_lane_by_lane() {
    const bool coded = block_.correctable_symbols > 0;
    const int words_per_block = coded ? block_.codewords / width() : 1;
    const Count flits = blocks_ * block_.flits;
    Count spoiled_flits = 0;
    for (int n = 0; n < width(); ++n) {
      const ErrorOdds odds = lane_word_odds(block_, chains_[n], width());
      const std::vector<Count> words = draw_outcomes(odds, blocks_ * words_per_block, random_);
      add_bit_errors(
          n, static_cast<Count>(weighted_sum(words)) + unseen_bits(n, odds, blocks_ * words_per_block));
      if (coded) {
        counts_.pre_fec_errors += words[1];
        counts_.fec_uncorrectable += words.back();
      }
      const Count spoiled = std::min(flits, words.back());
      counts_.lane_crc_errors[lane_numbers_[n]] += spoiled;
      counts_.crc_data_errors += spoiled;
      // Some of them hit flits that another lane has spoiled already.
      const Count fresh = draw_binomial(random_, spoiled, 1 - ratio(spoiled_flits, flits));
      spoiled_flits = std::min(flits, spoiled_flits + fresh);
    }
    counts_.crc_flit_errors += spoiled_flits;
    // A run begins with each spoiled flit that follows an intact one.
    Random neighbours(random_);
    counts_.crc_error_sequences += std::max<Count>(
        spoiled_flits > 0, draw_binomial(neighbours, spoiled_flits, 1 - ratio(spoiled_flits, flits)));
  }

  void count_reed_solomon() {
    const Count codewords = blocks_ * block_.codewords;
    const ErrorOdds odds = codeword_odds(block_, chains_);
    const std::vector<Count> drawn = draw_outcomes(odds, codewords, random_);
    for (std::size_t k = 1; k + 1 < drawn.size(); ++k) counts_.fec_histogram[k] += drawn[k];
    counts_.fec_uncorrectable += drawn.back();
    counts_.crc_flit_errors += drawn.back();
    counts_.crc_error_sequences += drawn.back();

    double expected_bits = 0;
    for (int n = 0; n < width(); ++n) expected_bits += expected_bit_errors(n);
    const auto symbols = static_cast<Count>(weighted_sum(drawn));
    Count bits =
        symbols + draw_poisson(random_, expected_bits - weighted_sum(odds) * static_cast<double>(codewords));
    const Count lost_symbols = drawn.back() * (drawn.size() - 1);
    counts_.pre_fec_errors +=
        symbols - lost_symbols + draw_binomial(random_, bits - symbols, 1 - ratio(lost_symbols, symbols));
    for (int n = 0; n < width() && bits > 0; ++n) {
      const Count share =
          n + 1 == width() ? bits : draw_binomial(random_, bits, expected_bit_errors(n) / expected_bits);
      add_bit_errors(n, share);
      bits -= share;
      expected_bits -= expected_bit_errors(n);
    }
  }

 private:
  static double ratio(Count part, Count whole) {
    return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
  }

  int width() const { return static_cast<int>(chains_.size()); }

  double expected_bit_errors(int n) const {
    return chains_[n].bit_error_rate() * static_cast<double>(blocks_) * block_.wire_bits() / width();
  }

  /// The wrong bits beyond those that it takes to put a word in its bin.
  Count unseen_bits(int n, const ErrorOdds& odds, Count words) {
    return draw_poisson(random_, expected_bit_errors(n) - weighted_sum(odds) * static_cast<double>(words));
  }

  void add_bit_errors(int n, Count bits) {
    counts_.lane_bit_errors[lane_numbers_[n]] += bits;
    counts_.bit_errors += bits;
  }

  FecBlock block_;
  Count blocks_;
  Random& random_;
  PortCounts& counts_;
  std::vector<int> lane_numbers_;
  std::vector<ErrorChain> chains_;
};

}  // namespace

void count_idle_errors(const LinkParameters& link, LineFormat format, std::span<const ErrorChain> chains,
                       std::uint64_t blocks, Random& random, PortCounts& counts) {
  if (blocks == 0 || std::ranges::all_of(chains, [](const ErrorChain& chain) { return chain.enter == 0; }))
    return;
  IdleStretch stretch(link, format, chains, blocks, random, counts);
  if (fec_block(link).symbol_bits == kRsSymbolBits) {
    stretch.count_reed_solomon();
  } else {
    stretch.count_lane_by_lane();
  }
}

}  // namespace nvlsim
