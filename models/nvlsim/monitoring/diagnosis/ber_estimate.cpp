#include "nvlsim/monitoring/diagnosis/ber_estimate.h"

#include <algorithm>
#include <cmath>

#include "nvlsim/base/coding/error_odds.h"
#include "nvlsim/base/core/distributions.h"
#include "nvlsim/base/protocol/line_format.h"
#include "nvlsim/base/protocol/packet.h"
#include "nvlsim/monitoring/health/evidence.h"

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

/// One way in which the errors may lie and the link may have been used.
struct Hypothesis {
  const LinkParameters& link;
  ErrorEvent event;
  int noisy_lanes;
  bool is_busy;  // then one CRC covers a whole packet, however many errors it holds
  double burst = 0;

  double concentration() const { return static_cast<double>(link.lanes) / noisy_lanes; }
  double highest_ber() const {
    // Past this, the more errors there are, the fewer words have only one.
    return (event == ErrorEvent::CorrectedWord ? 1.0 / fec_block(link).codeword_bits : kCoinToss) /
           concentration();
  }

  double events_per_bit(double ber) const {
    const FecBlock block = fec_block(link);
    const ErrorChain noisy({ber * concentration(), burst, link.pam4, link.precoding});
    if (event == ErrorEvent::WrongBit) return noisy.bit_error_rate() / concentration();
    if (event == ErrorEvent::CorrectedWord)
      return lane_word_odds(block, noisy, link.lanes)[1] / concentration() / block.codeword_bits;
    std::vector<ErrorChain> chains(link.lanes);
    std::fill_n(chains.begin(), noisy_lanes, noisy);
    // A Hamming word stays on its lane; any other is spread over all.
    const double lost_word = link.fec.code == FecCode::Ecc89
                                 ? lane_word_odds(block, noisy, link.lanes).back() / concentration() *
                                       (is_busy ? 1 - kHarmlessDoubleErrors : 1)
                                 : codeword_odds(block, chains).back();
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

/// Replays are hit by errors too, which the odds of a single word leave out.
double ber_of_resends(const ErrorTally& tally, double count, const LinkParameters& link) {
  constexpr double kHighestLivableBer = 1e-2;
  const FecBlock block = fec_block(link);
  const double bytes = tally.exposed_bits / block.wire_bits() * block.flits * kFlitBytes;
  const std::optional<int> lane = tally.may_be_all_lanes ? std::nullopt : std::optional(0);
  const auto resends = [&](double ber) {
    const Goodput goodput = goodput_under(link, lane ? ber * link.lanes : ber, lane);
    return bytes * goodput.replays_per_byte *
           (tally.event == ErrorEvent::Resend ? 1 : goodput.flits_per_replay * block.codewords / block.flits);
  };
  return solve_rising(resends, count, kHighestLivableBer);
}

}  // namespace

double solve_rising(const std::function<double(double)>& function, double wanted, double high) {
  double low = 1e-30;
  for (int halving = 0; halving < 32; ++halving) {
    const double middle = std::sqrt(low * high);
    (function(middle) < wanted ? low : high) = middle;
  }
  return high;
}

Goodput goodput_under(const LinkParameters& link, double ber, std::optional<int> lane) {
  LaneConditions conditions{};
  for (int each = 0; each < link.lanes; ++each)
    conditions[each].ber = lane.value_or(each) == each ? std::min(ber, kHighestBer) : 0;
  const Parameters& usual = generation_parameters(link.generation);
  LinkParameters buffered = link;
  buffered.credits = usual.links[0].credits;
  return nvlink_goodput(usual, buffered, {}, full_format(link), conditions);
}

double resends_per_retry(const LinkParameters& link) {
  return link.replay.unit == RetryUnit::Codeword ? CodewordsPerRetry(link).usual : 1;
}

CountBounds poisson_bounds(Count count) {
  const auto events = static_cast<double>(count);
  const double high = poisson_mean_for_tail(events + 1, 1 - kEachTail);
  if (count > kFewEvents) return {poisson_mean_for_tail(events, kEachTail), high};
  const auto chance = [&](double mean) { return poisson_tail(mean, events) / poisson_tail(mean, 1); };
  return {count <= 1 ? 0 : solve_rising(chance, kEachTail, high), high};
}

Estimate estimate_ber(const ErrorTally& tally, const LinkParameters& link, bool may_burst) {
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
    // A burst of two symbols is the cheapest way past a Hamming code.
    for (const double burst : {0.0, 0.5, kHighestUnseenBurst}) {
      if (burst > 0 && !may_burst) break;
      low = std::min(low,
                     Hypothesis{link, tally.event, lanes, false, burst}.ber_for(events.low, tally.wire_bits));
      high = std::max(
          high, Hypothesis{link, tally.event, lanes, true, burst}.ber_for(events.high, tally.exposed_bits));
    }
  }
  if (is_bounded && tally.event >= ErrorEvent::Resend) {
    const double likeliest = ber_of_resends(tally, static_cast<double>(tally.count), link);
    return {std::min(low, likeliest), likeliest, std::max(high, likeliest)};
  }
  const Hypothesis plainest{link, tally.event, tally.may_be_all_lanes ? link.lanes : 1, false};
  const double likeliest =
      plainest.ber_for(likeliest_events, is_bounded ? tally.exposed_bits : tally.wire_bits);
  return {low, likeliest, is_bounded ? std::optional(high) : std::nullopt};
}

}  // namespace nvlsim
