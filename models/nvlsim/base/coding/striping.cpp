#include "nvlsim/base/coding/striping.h"

#include <utility>

namespace nvlsim {
namespace {

/// The bits of a word whose number has the binary digit `digit` clear: 0x5555..., 0x3333... and so on.
constexpr std::uint64_t without_digit(int digit) {
  return ~std::uint64_t{0} / ((std::uint64_t{1} << (1 << digit)) + 1);
}

/// Dealing bits out to lanes is a transposition: it only reorders the binary digits of each bit's number. Two
/// digits change places in a few operations on whole words (Knuth's delta swap).
template <int kWidth>
class Striper {
 public:
  static void stripe(std::span<const Flit> flits, LaneBits& lanes) {
    for (std::size_t round = 0; round * kWidth < 2 * flits.size(); ++round) {
      Words words;
#pragma GCC unroll 8
      for (std::size_t n = 0; n < kWidth; ++n) {
        const std::size_t half = round * kWidth + n;
        const Flit flit = half / 2 < flits.size() ? flits[half / 2] : 0;
        words[n] = rotate_digits<kLaneDigits>(static_cast<std::uint64_t>(half % 2 == 0 ? flit >> 64 : flit));
      }
      transpose(words);
#pragma GCC unroll 8
      for (int lane = 0; lane < kWidth; ++lane) lanes.lane[lane].words(lanes.bits)[round] = words[lane];
    }
  }

  static void unstripe(const LaneBits& lanes, std::span<Flit> flits) {
    Flit flit = 0;
    for (std::size_t round = 0; round * kWidth < 2 * flits.size(); ++round) {
      Words words;
#pragma GCC unroll 8
      for (int lane = 0; lane < kWidth; ++lane) words[lane] = lanes.lane[lane].words(lanes.bits)[round];
      transpose(words);
#pragma GCC unroll 8
      for (std::size_t n = 0; n < kWidth; ++n) {
        const std::size_t half = round * kWidth + n;
        flit = flit << 64 | rotate_digits<kWordDigits - kLaneDigits>(words[n]);
        if (half % 2 == 1 && half / 2 < flits.size()) flits[half / 2] = flit;
      }
    }
  }

 private:
  /// As many halves of flits as there are lanes, or a word of each lane.
  using Words = std::array<std::uint64_t, kWidth>;
  static constexpr int kWordDigits = 6;
  static constexpr int kLaneDigits = std::countr_zero(unsigned{kWidth});

  /// For each digit from the lowest up, the one to exchange it with so that all move down by `places`.
  static constexpr std::array<int, kWordDigits> partners(int places) {
    std::array<int, kWordDigits> held{0, 1, 2, 3, 4, 5};
    std::array<int, kWordDigits> partner{};
    for (int digit = 0; digit < kWordDigits; ++digit) {
      partner[digit] =
          static_cast<int>(std::ranges::find(held, (digit + places) % kWordDigits) - held.begin());
      std::swap(held[digit], held[partner[digit]]);
    }
    return partner;
  }

  /// By kLaneDigits, this sorts a word's bits by lane.
  template <int kPlaces>
  [[gnu::always_inline]] static std::uint64_t rotate_digits(std::uint64_t word) {
    constexpr std::array<int, kWordDigits> kPartners = partners(kPlaces);
#pragma GCC unroll 6
    for (int low = 0; low < kWordDigits; ++low) {
      const int high = kPartners[low];
      const int distance = (1 << high) - (1 << low);
      const std::uint64_t differing = (word ^ word >> distance) & ~without_digit(low) & without_digit(high);
      word ^= differing | differing << distance;
    }
    return word;
  }

  /// Piece j of word i changes places with piece i of word j.
  [[gnu::always_inline]] static void transpose(Words& words) {
#pragma GCC unroll 3
    for (int step = 0; step < kLaneDigits; ++step) {
      const int digit = kWordDigits - kLaneDigits + step;
#pragma GCC unroll 8
      for (int first = 0; first < kWidth; ++first) {
        const int second = first | 1 << step;
        if (first == second) continue;
        const std::uint64_t differing = (words[first] ^ words[second] >> (1 << digit)) & without_digit(digit);
        words[first] ^= differing;
        words[second] ^= differing << (1 << digit);
      }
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
