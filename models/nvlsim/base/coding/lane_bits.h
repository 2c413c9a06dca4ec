#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <span>

#include "nvlsim/base/core/ids.h"

namespace nvlsim {

/// A stretch of one lane's bits. Bit 0 is sent first, and is the highest bit of the first word.
class BitString {
 public:
  /// Two of the largest FEC blocks on one lane.
  static constexpr int kCodedBits = 2 * 8 * 5440;
  /// With the largest skew.
  static constexpr int kCapacityBits = kCodedBits + 2048;

  static constexpr int words_for(int bits) { return (bits + 63) / 64; }
  std::span<std::uint64_t> words(int bits) { return std::span(words_).first(words_for(bits)); }
  std::span<const std::uint64_t> words(int bits) const { return std::span(words_).first(words_for(bits)); }
  void clear(int bits) { std::fill_n(words_.begin(), words_for(bits) + 1, 0); }

  /// `count` bits, 1 to 64, from `position` on.
  std::uint64_t get(int position, int count) const {
    const unsigned word = static_cast<unsigned>(position) / 64;
    const unsigned shift = static_cast<unsigned>(position) % 64;
    return (words_[word] << shift | words_[word + 1] >> 1 >> (63 - shift)) >> (64 - count);
  }

  /// Inverts the bits that are set in the lowest `count` of `value`. On cleared bits, that writes them.
  void flip(int position, int count = 1, std::uint64_t value = 1) {
    const unsigned word = static_cast<unsigned>(position) / 64;
    const unsigned shift = static_cast<unsigned>(position) % 64;
    value <<= 64 - count;
    words_[word] ^= value >> shift;
    words_[word + 1] ^= value << 1 << (63 - shift);
  }

  int count_ones(int bits) const {
    int ones = 0;
    for (const std::uint64_t word : words(bits)) ones += word == 0 ? 0 : std::popcount(word);
    return ones;
  }

 private:
  std::array<std::uint64_t, kCapacityBits / 64 + 1> words_{};
};

/// The same stretch of every lane in use, in the order in which flits are striped over them.
struct LaneBits {
  int width = 0;
  int bits = 0;  // on each lane
  std::array<BitString, kMaxLanes> lane;

  void reset(int new_width, int new_bits) {
    width = new_width;
    bits = new_bits;
    for (int i = 0; i < width; ++i) lane[i].clear(bits);
  }
};

struct LanePosition {
  int lane;
  int bit;
};

}  // namespace nvlsim
