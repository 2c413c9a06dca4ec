#include "nvlsim/base/coding/error_odds.h"

#include <algorithm>
#include <array>
#include <map>
#include <tuple>
#include <utility>

namespace nvlsim {
namespace {

/// The chance of each state of the chain: right, wrong.
using States = std::array<double, 2>;
/// By the state before.
using Transitions = std::array<States, 2>;

constexpr Transitions kNoChange{{{1, 0}, {0, 1}}};

States operator+(States a, States b) { return {a[0] + b[0], a[1] + b[1]}; }
States operator*(States from, const Transitions& step) {
  return {from[0] * step[0][0] + from[1] * step[1][0], from[0] * step[0][1] + from[1] * step[1][1]};
}
Transitions operator+(const Transitions& a, const Transitions& b) { return {a[0] + b[0], a[1] + b[1]}; }
Transitions operator*(const Transitions& first, const Transitions& second) {
  return {first[0] * second, first[1] * second};
}

/// Over one line symbol: the transitions that show an error, or those that do not.
Transitions line_symbol(const ErrorChain& chain, bool showing) {
  Transitions step{};
  for (const int last : {0, 1}) {
    const double goes_wrong = last == 0 ? chain.enter : chain.stay;
    for (const int next : {0, 1}) {
      const bool shows = chain.precoded ? next != last : next == 1;
      if (shows == showing) step[last][next] = next == 1 ? goes_wrong : 1 - goes_wrong;
    }
  }
  return step;
}

/// From one symbol of a codeword to its next on the lane, past those of the other codewords.
struct CodeSymbol {
  CodeSymbol(const ErrorChain& chain, int line_symbols, int interleave) {
    const Transitions right = line_symbol(chain, false);
    const Transitions wrong = line_symbol(chain, true);
    for (int n = 0; n < line_symbols; ++n) {
      damaged = damaged * (right + wrong) + intact * wrong;
      intact = intact * right;
    }
    for (int n = line_symbols; n < line_symbols * interleave; ++n) {
      damaged = damaged * (right + wrong);
      intact = intact * (right + wrong);
    }
  }

  Transitions intact = kNoChange;
  Transitions damaged{};
};

ErrorOdds count_wrong_symbols(const ErrorChain& chain, int bits, const FecBlock& block, int interleave) {
  const int symbol_bits = std::max(block.symbol_bits, chain.symbol_bits);
  const CodeSymbol symbol(chain, symbol_bits / chain.symbol_bits, interleave);
  std::vector<States> by_count(block.correctable_symbols + 2);
  by_count[0] = {1 - chain.wrong_share(), chain.wrong_share()};
  for (int bit = 0; chain.enter > 0 && bit < bits; bit += symbol_bits) {
    States carried{};
    for (States& states : by_count)
      states = states * symbol.intact + std::exchange(carried, states * symbol.damaged);
    by_count.back() = by_count.back() + carried;
  }
  ErrorOdds odds;
  for (const States& states : by_count) odds.push_back(states[0] + states[1]);
  return odds;
}

/// Every sample of every port asks, and the lanes of a fabric have few different error rates.
ErrorOdds odds_on_lane(const ErrorChain& chain, int bits, const FecBlock& block, int interleave) {
  constexpr std::size_t kRememberedAnswers = 4096;
  const std::tuple question(chain.enter, chain.stay, chain.precoded, chain.symbol_bits, bits,
                            block.correctable_symbols, block.symbol_bits, interleave);
  thread_local std::map<std::remove_const_t<decltype(question)>, ErrorOdds> answers;
  if (const auto known = answers.find(question); known != answers.end()) return known->second;
  if (answers.size() == kRememberedAnswers) answers.clear();
  return answers[question] = count_wrong_symbols(chain, bits, block, interleave);
}

}  // namespace

ErrorChain::ErrorChain(const ErrorProcess::Noise& noise)
    : symbol_bits(noise.pam4 && (noise.burst > 0 || noise.precoding) ? 2 : 1), precoded(noise.precoding) {
  const double wrong = std::min(0.5, noise.ber * symbol_bits);
  stay = std::max(noise.burst, wrong);
  enter = wrong * (1 - stay) / (1 - wrong);
}

ErrorOdds codeword_odds(const FecBlock& block, std::span<const ErrorChain> chains) {
  ErrorOdds total(block.correctable_symbols + 2);
  total[0] = 1;
  for (const ErrorChain& chain : chains) {
    const ErrorOdds lane =
        odds_on_lane(chain, block.codeword_bits / static_cast<int>(chains.size()), block, block.codewords);
    ErrorOdds sum(total.size());
    for (std::size_t i = 0; i < total.size(); ++i) {
      for (std::size_t j = 0; j < lane.size(); ++j)
        sum[std::min(i + j, sum.size() - 1)] += total[i] * lane[j];
    }
    total = sum;
  }
  return total;
}

ErrorOdds lane_word_odds(const FecBlock& block, const ErrorChain& chain, int width) {
  return odds_on_lane(chain, block.codeword_bits / (block.correctable_symbols > 0 ? 1 : width), block, 1);
}

}  // namespace nvlsim
