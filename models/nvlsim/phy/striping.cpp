#include "nvlsim/phy/striping.h"

#include <memory>

namespace nvlsim {
namespace {

constexpr Flit sent_as(int position) { return Flit{1} << (kFlitBits - 1 - position); }

/// Moves the bits of a flit about, a byte at a time.
class BitPermutation {
 public:
  void route(int from_position, int to_position) {
    const int bit = kFlitBits - 1 - from_position;
    for (unsigned value = 0; value < 256; ++value) {
      if ((value >> bit % 8 & 1) != 0) tables_[bit / 8][value] |= sent_as(to_position);
    }
  }

  Flit operator()(Flit flit) const {
    const auto bytes = std::bit_cast<std::array<std::uint8_t, kFlitBytes>>(flit);
    Flit moved = 0;
#pragma GCC unroll 16
    for (int byte = 0; byte < kFlitBytes; ++byte) moved |= tables_[byte][bytes[byte]];
    return moved;
  }

 private:
  static_assert(std::endian::native == std::endian::little);
  std::array<std::array<Flit, 256>, kFlitBytes> tables_{};
};

/// Between a flit as it is sent and the same bits sorted by lane.
struct Sorter {
  explicit Sorter(int width) {
    for (int position = 0; position < kFlitBits; ++position) {
      const auto [lane, bit] = striped_position(position, width);
      by_lane.route(position, lane * kFlitBits / width + bit);
      by_time.route(lane * kFlitBits / width + bit, position);
    }
  }

  BitPermutation by_lane;
  BitPermutation by_time;
};

template <int kWidth>
struct Striper {
  static constexpr int kShareBits = kFlitBits / kWidth;
  static constexpr int kPieceBits = std::min(kShareBits, 64);
  static constexpr int kPieces = kFlitBits / kPieceBits;

  static const Sorter& sorter() {
    static const auto instance = std::make_unique<Sorter>(kWidth);
    return *instance;
  }

  static void stripe(std::span<const Flit> flits, LaneBits& lanes) {
    const BitPermutation& by_lane = sorter().by_lane;
    for (int n = 0; n < std::ssize(flits); ++n) {
      const Flit sorted = by_lane(flits[n]);
#pragma GCC unroll 8
      for (int piece = 0; piece < kPieces; ++piece) {
        const auto bits = static_cast<std::uint64_t>(sorted >> (kPieces - 1 - piece) * kPieceBits);
        lanes.lane[piece % kWidth].flip(n * kShareBits + piece / kWidth * kPieceBits, kPieceBits, bits);
      }
    }
  }

  static void unstripe(const LaneBits& lanes, std::span<Flit> flits) {
    const BitPermutation& by_time = sorter().by_time;
    for (int n = 0; n < std::ssize(flits); ++n) {
      Flit sorted = 0;
#pragma GCC unroll 8
      for (int piece = 0; piece < kPieces; ++piece) {
        const int position = n * kShareBits + piece / kWidth * kPieceBits;
        sorted = sorted << kPieceBits | lanes.lane[piece % kWidth].get(position, kPieceBits);
      }
      flits[n] = by_time(sorted);
    }
  }
};

template <class Action>
void with_striper(int width, Action action) {
  switch (width) {
    case 1: return action(Striper<1>{});
    case 2: return action(Striper<2>{});
    case 4: return action(Striper<4>{});
    default: return action(Striper<kMaxLanes>{});
  }
}

}  // namespace

void stripe(std::span<const Flit> flits, int width, LaneBits& lanes) {
  lanes.reset(width, static_cast<int>(flits.size()) * kFlitBits / width);
  with_striper(width, [&](auto striper) { striper.stripe(flits, lanes); });
}

void unstripe(const LaneBits& lanes, std::span<Flit> flits) {
  with_striper(lanes.width, [&](auto striper) { striper.unstripe(lanes, flits); });
}

unsigned lanes_touched(Flit bits, int width) {
  unsigned touched = 0;
  if (bits == 0) return touched;
  for (int shift = kFlitBits / 2; shift >= width; shift /= 2) bits |= bits >> shift;
  for (int lane = 0; lane < width; ++lane)
    touched |= static_cast<unsigned>(bits >> (width - 1 - lane) & 1) << lane;
  return touched;
}

}  // namespace nvlsim
