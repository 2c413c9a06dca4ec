// Failures of one direction of a link that are too rare to simulate. Error patterns are drawn as if the rare
// damage had been done, and go through the link's own FEC decoder and CRC. docs/reliability.md has the
// method.
//
//   RareEvents events(link, /*packet_flits=*/17, {.samples = 10'000, .seed = 1});
//   const Interval each_codeword = events.uncorrectable({.ber = 1e-5}).chance;
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "nvlsim/base/coding/crc.h"
#include "nvlsim/base/coding/fec.h"
#include "nvlsim/data/faults/channel_faults.h"
#include "nvlsim/tools/reliability/forced_errors.h"
#include "nvlsim/tools/study/statistics.h"

namespace nvlsim {

/// The lowest bit error rate at which the chances still fit a double.
constexpr double kLowestRareBer = 1e-18;
constexpr double kHighestRareBer = 0.1;

enum class RareMethod : std::uint8_t {
  Sampled,   // each pattern gets the verdict of the decoder or the CRC
  ByWeight,  // it gets the CRC's exact miss rate over all patterns of as many wrong bits
  Bound,     // no pattern can be drawn; the figure is an upper bound
};

struct RareRate {
  Interval chance;       // for each codeword or packet
  double chances_per_s;  // how many of those one direction carries at full load
  RareMethod method;
};

struct RareSampling {
  std::int64_t samples = 10'000;  // for each amount of damage
  std::uint64_t seed = 1;
  /// Sampled or ByWeight. By default, Sampled for a CRC so short that samples escape it.
  std::optional<RareMethod> crc_method;
};

class RareEvents {
 public:
  RareEvents(const LinkParameters& link, int packet_flits, const RareSampling& sampling);

  /// A codeword that the decoder gives up on, or gets wrong. The link must have FEC.
  RareRate uncorrectable(const LaneCondition& lanes);
  /// A packet that is damaged, and yet accepted.
  RareRate crc_escape(const LaneCondition& lanes);

 private:
  bool is_reed_solomon() const { return block_.symbol_bits > 1; }
  int crc_degree() const;
  int codeword_flits() const { return block_.flits / block_.codewords; }
  ForcedErrors beyond_correction(const ErrorChain& chain) const;
  /// Draws errors for `flits` flits, and leaves in damage_ what the decoder makes of them.
  RejectedBlocks draw_and_decode(const ForcedErrors& forced, int flits, Random& random);

  Interval escapes_of_short_codes(const LaneCondition& lanes);
  Interval escapes_of_reed_solomon(const LaneCondition& lanes);
  double chance_of_passing(std::span<const Flit> packet, bool bursty);

  LinkParameters link_;
  FecBlock block_;
  int packet_flits_;
  RareSampling sampling_;
  RareMethod crc_method_;
  Crc crc_;
  std::unique_ptr<Fec> fec_;
  std::unique_ptr<LaneBits> errors_ = std::make_unique<LaneBits>();
  std::vector<Flit> damage_;
  std::vector<double> miss_shares_;  // by wrong bits; worked out when first needed
};

/// The share of all words that a Reed-Solomon decoder takes for some codeword.
double miscorrection_chance(const FecBlock& block);

}  // namespace nvlsim
