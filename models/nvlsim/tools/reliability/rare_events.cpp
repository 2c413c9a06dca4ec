#include "nvlsim/tools/reliability/rare_events.h"

#include <cmath>

#include "nvlsim/tools/reliability/crc_misses.h"

namespace nvlsim {
namespace {

using Amount = ForcedErrors::Amount;

constexpr int kLongestSampledCrc = 10;
/// Above this many wrong bits, only whether their number is odd makes a difference to a CRC.
constexpr int kMostWrongBits = 64;
/// Damage is taken one amount at a time until the rest hardly matters, or up to this.
constexpr int kMostStrata = 16;
constexpr double kNegligible = 0.01;

/// A sum of independent estimates, each a known chance times a sampled mean.
class StratifiedSum {
 public:
  template <class Score>
  void add(double chance, std::int64_t samples, Score score) {
    const auto n = static_cast<double>(samples);
    double mean = 0;
    double squares = 0;
    for (std::int64_t sample = 1; sample <= samples; ++sample) {
      const double value = score();
      const double deviation = value - mean;
      mean += deviation / static_cast<double>(sample);
      squares += deviation * (value - mean);
    }
    value_ += chance * mean;
    // The variance itself could be too small for a double.
    error_ = std::hypot(error_, chance * std::sqrt(squares / (n - 1) / n));
  }

  double value() const { return value_; }
  Interval interval() const {
    return {value_, std::max(0.0, value_ - kConfidenceZ * error_), value_ + kConfidenceZ * error_};
  }

 private:
  double value_ = 0;
  double error_ = 0;
};

std::vector<int> wrong_bits_of(std::span<const Flit> flits) {
  std::vector<int> positions;
  for (std::size_t n = 0; n < flits.size(); ++n) {
    for (int bit = 0; bit < kFlitBits && flits[n] << bit != 0; ++bit) {
      if (flits[n] << bit >> (kFlitBits - 1) != 0) positions.push_back(static_cast<int>(n) * kFlitBits + bit);
    }
  }
  return positions;
}

/// Whether the bits lie on one lane, within as many bit times as a CRC of this degree is sure to catch.
bool is_short_burst(const std::vector<int>& positions, int lanes, int degree) {
  return positions.back() - positions.front() < degree * lanes &&
         std::ranges::all_of(positions,
                             [&](int position) { return (position - positions.front()) % lanes == 0; });
}

double flits_per_s(const LinkParameters& link) { return kSecond / flit_time_ps(link, full_format(link)); }

}  // namespace

RareEvents::RareEvents(const LinkParameters& link, int packet_flits, const RareSampling& sampling)
    : link_(link),
      block_(fec_block(link)),
      packet_flits_(packet_flits),
      sampling_(sampling),
      crc_method_(sampling.crc_method.value_or(crc_degree() <= kLongestSampledCrc ? RareMethod::Sampled
                                                                                  : RareMethod::ByWeight)),
      crc_(static_cast<std::uint32_t>(link.crc_polynomial)),
      fec_(make_fec(link)) {}

int RareEvents::crc_degree() const {
  return static_cast<int>(std::bit_width(static_cast<std::uint32_t>(link_.crc_polynomial))) - 1;
}

/// The block's first codeword gets more wrong symbols than the code is certain to correct.
ForcedErrors RareEvents::beyond_correction(const ErrorChain& chain) const {
  const DamageRule rule = is_reed_solomon() ? DamageRule{.lanes = link_.lanes,
                                                         .lane_bits = block_.wire_bits() / link_.lanes,
                                                         .unit_bits = block_.symbol_bits,
                                                         .stride = block_.codewords,
                                                         .gains = {1, 0}}
                                            : DamageRule{.lanes = 1, .lane_bits = block_.codeword_bits};
  return {chain, rule, Amount::AtLeast, block_.correctable_symbols + 1};
}

RejectedBlocks RareEvents::draw_and_decode(const ForcedErrors& forced, int flits, Random& random) {
  errors_->reset(link_.lanes, flits / block_.flits * block_.wire_bits() / link_.lanes);
  forced.draw(random, *errors_);
  damage_.resize(flits);
  PortCounts unused{};
  return fec_->decode(*errors_, damage_, unused);
}

RareRate RareEvents::uncorrectable(const LaneCondition& lanes) {
  const ForcedErrors forced = beyond_correction(ErrorChain(noise_of(lanes, link_)));
  Random random(sampling_.seed, "uncorrectable");
  std::int64_t failures = 0;
  for (std::int64_t sample = 0; sample < sampling_.samples; ++sample) {
    const bool rejected = draw_and_decode(forced, block_.flits, random) != 0;
    failures += rejected || std::ranges::max(damage_) != 0 ? 1 : 0;
  }
  const Interval share = share_interval(failures, sampling_.samples);
  const double chance = forced.chance();
  return {{chance * share.value, chance * share.low, chance * share.high},
          flits_per_s(link_) / block_.flits * block_.codewords,
          RareMethod::Sampled};
}

RareRate RareEvents::crc_escape(const LaneCondition& lanes) {
  const double packets_per_s = flits_per_s(link_) / packet_flits_;
  if (link_.replay.unit == RetryUnit::Packet)
    return {is_reed_solomon() ? escapes_of_reed_solomon(lanes) : escapes_of_short_codes(lanes), packets_per_s,
            crc_method_};
  // A rejected codeword is resent, so only a miscorrected one reaches the CRC, and that one is noise.
  const double codewords_touched = 1 + (packet_flits_ - 1.0) / codeword_flits();
  const double bound =
      std::ldexp(codewords_touched * beyond_correction(ErrorChain(noise_of(lanes, link_))).chance() *
                     miscorrection_chance(block_),
                 -crc_degree());
  return {{bound, 0, bound}, packets_per_s, RareMethod::Bound};
}

/// Without FEC every wrong bit is damage. With a Hamming code, only those that share a word are.
Interval RareEvents::escapes_of_short_codes(const LaneCondition& lanes) {
  const ErrorChain chain(noise_of(lanes, link_));
  const int blocks = (packet_flits_ + block_.flits - 1) / block_.flits;
  DamageRule rule{.lanes = link_.lanes, .lane_bits = blocks * block_.wire_bits() / link_.lanes};
  if (block_.correctable_symbols > 0) {
    rule.unit_bits = block_.codeword_bits;
    rule.gains = {0, 2, 1};
  }
  Random random(sampling_.seed, "escapes");
  StratifiedSum sum;
  const auto add = [&](const ForcedErrors& forced) {
    if (forced.chance() == 0) return;
    sum.add(forced.chance(), sampling_.samples, [&] {
      draw_and_decode(forced, blocks * block_.flits, random);
      return chance_of_passing(std::span(damage_).first(packet_flits_), lanes.burst > 0);
    });
  };
  for (int damage = 1;; ++damage) {
    const ForcedErrors rest(chain, rule, Amount::AtLeast, damage);
    if (damage == kMostStrata || std::ldexp(rest.chance(), -crc_degree()) < kNegligible * sum.value()) {
      add(rest);
      return sum.interval();
    }
    add({chain, rule, Amount::Exactly, damage});
  }
}

/// A codeword that the decoder gives up on goes on as it is, and packets lie across it at any offset.
Interval RareEvents::escapes_of_reed_solomon(const LaneCondition& lanes) {
  const ForcedErrors forced = beyond_correction(ErrorChain(noise_of(lanes, link_)));
  Random random(sampling_.seed, "escapes");
  StratifiedSum sum;
  sum.add(forced.chance() * packet_flits_ / codeword_flits(), sampling_.samples, [&] {
    draw_and_decode(forced, block_.flits, random);
    double escapes = 0;
    std::span<const Flit> rest = std::span(damage_).first(codeword_flits());
    for (std::size_t flits = 1 + random.below(packet_flits_); !rest.empty(); flits = packet_flits_) {
      flits = std::min(flits, rest.size());
      escapes += chance_of_passing(rest.first(flits), /*bursty=*/false);
      rest = rest.subspan(flits);
    }
    return escapes;
  });
  return sum.interval();
}

/// 0 for a packet without damage.
double RareEvents::chance_of_passing(std::span<const Flit> packet, bool bursty) {
  if (std::ranges::max(packet) == 0) return 0;
  if (crc_method_ == RareMethod::Sampled) {
    std::uint32_t remainder = 0;
    for (const Flit flit : packet) remainder = crc_.append(remainder, flit);
    return remainder == 0 ? 1 : 0;
  }
  const std::vector<int> wrong_bits = wrong_bits_of(packet);
  if (bursty && is_short_burst(wrong_bits, link_.lanes, crc_degree())) return 0;
  if (miss_shares_.empty())
    miss_shares_ = crc_miss_shares(static_cast<std::uint32_t>(link_.crc_polynomial),
                                   packet_flits_ * kFlitBits, kMostWrongBits);
  return miss_shares_[std::min(wrong_bits.size(), kMostWrongBits - wrong_bits.size() % 2)];
}

double miscorrection_chance(const FecBlock& block) {
  const int symbols = block.codeword_bits / block.symbol_bits;
  const double values = std::ldexp(1, block.symbol_bits);
  double words = 1;
  double sphere = 1;
  for (int wrong = 1; wrong <= block.correctable_symbols; ++wrong) {
    words *= (symbols - wrong + 1) * (values - 1) / wrong;
    sphere += words;
  }
  return sphere / std::pow(values, 2 * block.correctable_symbols);
}

}  // namespace nvlsim
