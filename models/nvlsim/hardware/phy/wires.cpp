#include "nvlsim/hardware/phy/wires.h"

#include <cmath>

namespace nvlsim {
namespace {

constexpr int kMarkerBits = 64;
constexpr int kLaneNumberBits = 3;
constexpr std::uint64_t kMarkerPattern = 0x1A4F'C2D7'9B31'68E5 | std::uint64_t{1} << 60;

constexpr std::uint64_t all_ones_if(bool set) { return set ? ~std::uint64_t{0} : 0; }

}  // namespace

void cross_wires(const LaneWiring& wiring, int lanes, LaneMask used, const LaneBits& sent, LaneBits& pins) {
  pins.reset(lanes, sent.bits + std::ranges::max(wiring.skew_ui) + 64);
  for_each_lane(used, [&](int position, int lane) {
    BitString& pin = pins.lane[wiring.reversed ? lanes - 1 - lane : lane];
    int bit = wiring.skew_ui[lane];
    for (const std::uint64_t word : sent.lane[position].words(sent.bits)) {
      pin.flip(bit, 64, word ^ all_ones_if(wiring.inverted[lane]));
      bit += 64;
    }
  });
}

Time lane_delay(const LinkParameters& link, const LaneWiring& wiring, LineFormat format) {
  int skew_ui = 0;
  for_each_lane(format.lanes, [&](int, int lane) { skew_ui = std::max(skew_ui, wiring.skew_ui[lane]); });
  return flit_delay(link, format) + std::llround(skew_ui * kNanosecond / lane_rate_gbps(link, format));
}

void Aligner::write_markers(LaneMask used, LaneBits& sent) {
  sent.reset(std::popcount(used), kMarkerBits);
  for_each_lane(used, [&](int position, int lane) {
    sent.lane[position].flip(0, kMarkerBits, kMarkerPattern << kLaneNumberBits | lane);
  });
}

LaneMask Aligner::train(const LaneBits& pins, int deskew_ui) {
  LaneMask found = 0;
  for (int pin = 0; pin < pins.width; ++pin) {
    for (int skew = 0; skew <= std::min(deskew_ui, pins.bits - kMarkerBits); ++skew) {
      const std::uint64_t seen = pins.lane[pin].get(skew, kMarkerBits);
      const bool inverted = ~seen >> kLaneNumberBits == kMarkerPattern;
      if (!inverted && seen >> kLaneNumberBits != kMarkerPattern) continue;
      const std::uint64_t lane = (seen ^ all_ones_if(inverted)) % kMaxLanes;
      by_lane_[lane] = {static_cast<std::uint8_t>(pin), static_cast<std::uint8_t>(skew), inverted};
      found |= static_cast<LaneMask>(1 << lane);
      break;
    }
  }
  return found;
}

void Aligner::align(const LaneBits& pins, LaneMask used, int bits, LaneBits& aligned) const {
  aligned.reset(std::popcount(used), bits);
  for_each_lane(used, [&](int position, int lane) {
    const Alignment& alignment = by_lane_[lane];
    int bit = alignment.skew_ui;
    for (std::uint64_t& word : aligned.lane[position].words(bits)) {
      word = pins.lane[alignment.pin].get(bit, 64) ^ all_ones_if(alignment.inverted);
      bit += 64;
    }
  });
}

}  // namespace nvlsim
