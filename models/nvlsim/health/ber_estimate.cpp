#include "nvlsim/health/ber_estimate.h"

#include <algorithm>
#include <cmath>

#include "nvlsim/protocol/line_format.h"
#include "nvlsim/protocol/packet.h"

namespace nvlsim {
namespace {

constexpr double kEachTail = 0.025;
/// With more, a count of 0 was so unlikely that it does not matter having ruled it out.
constexpr Count kFewEvents = 20;
constexpr double kCoinToss = 0.5;
/// Two wrong bits that both lie in a Hamming word's 8 check bits leave its data whole.
constexpr double kHarmlessDoubleErrors = 8.0 * 7 / (72 * 71);

double any_of(double trials, double chance) {
  return -std::expm1(trials * std::log1p(-std::min(chance, 1.0)));
}

/// The chance of more than `most` successes.
double binomial_tail(int trials, double chance, int most) {
  if (most == 0 || chance >= 1) return any_of(trials, chance);
  double tail = 0;
  for (int k = most + 1; k <= trials; ++k) {
    const double log_ways = std::lgamma(trials + 1) - std::lgamma(k + 1) - std::lgamma(trials - k + 1);
    tail += std::exp(log_ways + k * std::log(chance) + (trials - k) * std::log1p(-chance));
  }
  return tail;
}

double chance_of_at_least(int events, double mean) {
  double chance = 0;
  for (int k = events; k < events + 100; ++k)
    chance += std::exp(k * std::log(mean) - mean - std::lgamma(k + 1));
  return chance;
}

/// Where a rising function reaches `wanted`, between 1e-30 and `high`.
template <class Function>
double solve_rising(Function function, double wanted, double high) {
  double low = 1e-30;
  for (int halving = 0; halving < 32; ++halving) {
    const double middle = std::sqrt(low * high);
    (function(middle) < wanted ? low : high) = middle;
  }
  return high;
}

/// One way in which the errors may lie and the link may have been used.
struct Supposition {
  const LinkParameters& link;
  ErrorEvent event;
  int noisy_lanes;
  bool is_busy;  // then one CRC covers a whole packet, however many errors it holds

  double concentration() const { return static_cast<double>(link.lanes) / noisy_lanes; }
  double highest_ber() const {
    // Past this, the more errors there are, the fewer words have only one.
    return (event == ErrorEvent::CorrectedWord ? 1.0 / fec_block(link).codeword_bits : kCoinToss) /
           concentration();
  }

  double events_per_bit(double ber) const {
    if (event == ErrorEvent::WrongBit) return ber;
    const FecBlock block = fec_block(link);
    const double lane_ber = ber * concentration();
    if (event == ErrorEvent::CorrectedWord) return ber * std::pow(1 - lane_ber, block.codeword_bits - 1);
    const int symbols = block.codeword_bits / block.symbol_bits;
    const double wrong_symbol = any_of(block.symbol_bits, lane_ber);
    // A Hamming word stays on its lane; any other is spread over all.
    const double lost_word =
        link.fec.code == FecCode::Ecc89
            ? binomial_tail(symbols, wrong_symbol, 1) / concentration() *
                  (is_busy ? 1 - kHarmlessDoubleErrors : 1)
            : binomial_tail(symbols * noisy_lanes / link.lanes, wrong_symbol, block.correctable_symbols);
    const double words_judged_together =
        std::max(1.0, (is_busy ? kMaxPacketFlits : 1.0) * block.codewords / block.flits);
    return any_of(words_judged_together, lost_word) / words_judged_together / block.codeword_bits;
  }

  /// The rate at which `events` are expected in `bits`.
  double ber_for(double events, double bits) const {
    return events > 0
               ? solve_rising([&](double ber) { return events_per_bit(ber) * bits; }, events, highest_ber())
               : 0;
  }
};

/// A retry resends at least one codeword, mostly those of a round trip, and at most the whole replay buffer.
struct CodewordsPerRetry {
  double usual;
  double most;

  explicit CodewordsPerRetry(const LinkParameters& link) {
    const FecBlock block = fec_block(link);
    const double per_flit = static_cast<double>(block.codewords) / block.flits;
    usual = static_cast<double>(ack_round_trip(link, full_format(link))) /
            flit_time_ps(link, full_format(link)) * per_flit;
    most = link.replay.depth_flits * per_flit + 2 * block.codewords;
  }
};

}  // namespace

CountBounds poisson_bounds(Count count) {
  // Byar's approximation of the usual limits.
  constexpr double kNormalQuantile = 1.959964;
  const auto limit = [](double n, double z) {
    return n * std::pow(1 - 1 / (9 * n) + z / (3 * std::sqrt(n)), 3);
  };
  const auto n = static_cast<double>(count);
  const double high = limit(n + 1, kNormalQuantile);
  if (count > kFewEvents) return {limit(n, -kNormalQuantile), high};
  const auto chance = [&](double mean) {
    return chance_of_at_least(static_cast<int>(count), mean) / chance_of_at_least(1, mean);
  };
  return {count <= 1 ? 0 : solve_rising(chance, kEachTail, high), high};
}

BerEstimate estimate_ber(const ErrorTally& tally, const LinkParameters& link) {
  CountBounds events = poisson_bounds(tally.count);
  auto likeliest_events = static_cast<double>(tally.count);
  if (tally.event == ErrorEvent::ResentCodeword) {
    const CodewordsPerRetry codewords(link);
    events.low = poisson_bounds(static_cast<Count>(std::ceil(likeliest_events / codewords.most))).low;
    likeliest_events = std::max(1.0, likeliest_events / codewords.usual);
  }
  const bool is_bounded = !tally.is_floor && tally.exposed_bits > 0;
  double low = kCoinToss;
  double high = 0;
  for (const int lanes : {1, link.lanes}) {
    if (lanes == link.lanes ? !tally.may_be_all_lanes : !tally.may_be_one_lane) continue;
    low = std::min(low, Supposition{link, tally.event, lanes, false}.ber_for(events.low, tally.wire_bits));
    high =
        std::max(high, Supposition{link, tally.event, lanes, true}.ber_for(events.high, tally.exposed_bits));
  }
  const Supposition plainest{link, tally.event, tally.may_be_all_lanes ? link.lanes : 1, false};
  const double likeliest =
      plainest.ber_for(likeliest_events, is_bounded ? tally.exposed_bits : tally.wire_bits);
  return {low, likeliest, is_bounded ? std::optional(high) : std::nullopt};
}

}  // namespace nvlsim
