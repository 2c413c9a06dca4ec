#include "nvlsim/phy/idle_errors.h"

#include <map>
#include <numeric>
#include <tuple>
#include <utility>

namespace nvlsim {
namespace {

/// The chance of each state of the chain (right, wrong) together with each number of wrong code symbols so
/// far.
class Tally {
 public:
  Tally(const ErrorChain& chain, std::size_t outcomes) : chain_(chain), odds_(outcomes) {
    odds_[0] = {1 - chain.wrong_share(), chain.wrong_share()};
  }

  /// One code symbol, made of this many line symbols.
  void count(int line_symbols) {
    States carried{};
    for (States& intact : odds_) {
      States damaged{};
      for (int n = 0; n < line_symbols; ++n) {
        damaged = add(step(damaged), step(intact, true));
        intact = step(intact, false);
      }
      intact = add(intact, std::exchange(carried, damaged));
    }
    odds_.back() = add(odds_.back(), carried);
  }

  /// Line symbols that belong to other codewords.
  void pass_over(int line_symbols) {
    for (States& states : odds_) {
      for (int n = 0; n < line_symbols; ++n) states = step(states);
    }
  }

  ErrorOdds odds() const {
    ErrorOdds result;
    for (const States& states : odds_) result.push_back(states[0] + states[1]);
    return result;
  }

 private:
  using States = std::array<double, 2>;

  static States add(States a, States b) { return {a[0] + b[0], a[1] + b[1]}; }
  States step(States from) const { return add(step(from, false), step(from, true)); }

  /// The transitions that show an error, or those that do not.
  States step(States from, bool showing) const {
    States to{};
    for (const int last : {0, 1}) {
      const double goes_wrong = last == 0 ? chain_.enter : chain_.stay;
      for (const int next : {0, 1}) {
        const bool shows = chain_.precoded ? next != last : next == 1;
        if (shows == showing) to[next] += from[last] * (next == 1 ? goes_wrong : 1 - goes_wrong);
      }
    }
    return to;
  }

  ErrorChain chain_;
  std::vector<States> odds_;
};

ErrorOdds lane_error_odds(const ErrorChain& chain, int bits, const FecBlock& block, int interleave) {
  // This takes milliseconds, and the lanes of a fabric have few different error rates.
  constexpr std::size_t kRememberedAnswers = 4096;
  const std::tuple question(chain.enter, chain.stay, chain.precoded, chain.symbol_bits, bits,
                            block.correctable_symbols, block.symbol_bits, interleave);
  thread_local std::map<std::remove_const_t<decltype(question)>, ErrorOdds> answers;
  if (const auto known = answers.find(question); known != answers.end()) return known->second;
  if (answers.size() == kRememberedAnswers) answers.clear();

  Tally tally(chain, block.correctable_symbols + 2);
  const int symbol_bits = std::max(block.symbol_bits, chain.symbol_bits);
  const int line_symbols = symbol_bits / chain.symbol_bits;
  for (int bit = 0; chain.enter > 0 && bit < bits; bit += symbol_bits) {
    tally.count(line_symbols);
    tally.pass_over(line_symbols * (interleave - 1));
  }
  return answers[question] = tally.odds();
}

/// How many of `trials` fall to each outcome.
std::vector<Count> draw_outcomes(const ErrorOdds& odds, Count trials, Random& random) {
  std::vector<Count> drawn(odds.size());
  // The rare outcomes go first, so that their odds are never a difference of large numbers.
  for (std::size_t k = odds.size() - 1; k > 0; --k) {
    const double remaining = std::accumulate(odds.begin(), odds.begin() + static_cast<int>(k) + 1, 0.0);
    drawn[k] = remaining > 0 ? random.binomial(trials, odds[k] / remaining) : 0;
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
      const ErrorOdds odds =
          lane_error_odds(chains_[n], block_.wire_bits() / width() / words_per_block, block_, 1);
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
      const Count fresh = random_.binomial(spoiled, 1 - ratio(spoiled_flits, flits));
      spoiled_flits = std::min(flits, spoiled_flits + fresh);
    }
    counts_.crc_flit_errors += spoiled_flits;
    // A run begins with each spoiled flit that follows an intact one.
    Random neighbours(random_);
    counts_.crc_error_sequences += std::max<Count>(
        spoiled_flits > 0, neighbours.binomial(spoiled_flits, 1 - ratio(spoiled_flits, flits)));
  }

  void count_reed_solomon() {
    const Count codewords = blocks_ * block_.codewords;
    const ErrorOdds odds = codeword_error_odds(block_, chains_, block_.codewords);
    const std::vector<Count> drawn = draw_outcomes(odds, codewords, random_);
    for (std::size_t k = 1; k + 1 < drawn.size(); ++k) counts_.fec_histogram[k] += drawn[k];
    counts_.fec_uncorrectable += drawn.back();
    counts_.crc_flit_errors += drawn.back();
    counts_.crc_error_sequences += drawn.back();

    double expected_bits = 0;
    for (int n = 0; n < width(); ++n) expected_bits += expected_bit_errors(n);
    const auto symbols = static_cast<Count>(weighted_sum(drawn));
    Count bits =
        symbols + random_.poisson(expected_bits - weighted_sum(odds) * static_cast<double>(codewords));
    const Count lost_symbols = drawn.back() * (drawn.size() - 1);
    counts_.pre_fec_errors +=
        symbols - lost_symbols + random_.binomial(bits - symbols, 1 - ratio(lost_symbols, symbols));
    for (int n = 0; n < width() && bits > 0; ++n) {
      const Count share =
          n + 1 == width() ? bits : random_.binomial(bits, expected_bit_errors(n) / expected_bits);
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
    return random_.poisson(expected_bit_errors(n) - weighted_sum(odds) * static_cast<double>(words));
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

ErrorOdds codeword_error_odds(const FecBlock& block, std::span<const ErrorChain> chains, int interleave) {
  ErrorOdds total(block.correctable_symbols + 2);
  total[0] = 1;
  for (const ErrorChain& chain : chains) {
    const ErrorOdds lane =
        lane_error_odds(chain, block.codeword_bits / static_cast<int>(chains.size()), block, interleave);
    ErrorOdds sum(total.size());
    for (std::size_t i = 0; i < total.size(); ++i) {
      for (std::size_t j = 0; j < lane.size(); ++j)
        sum[std::min(i + j, sum.size() - 1)] += total[i] * lane[j];
    }
    total = sum;
  }
  return total;
}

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
