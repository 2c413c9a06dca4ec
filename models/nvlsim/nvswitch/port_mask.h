#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "nvlsim/core/ids.h"

namespace nvlsim {

/// A set of a switch's ports. `for (int port : mask)` visits them in ascending order.
class PortMask {
 public:
  static_assert(kMaxSwitchPorts == 128);

  PortMask() = default;

  bool empty() const { return (words_[0] | words_[1]) == 0; }
  bool has(int port) const {
    return (words_[static_cast<unsigned>(port) / 64] >> static_cast<unsigned>(port) % 64 & 1) != 0;
  }
  int size() const { return std::popcount(words_[0]) + std::popcount(words_[1]); }
  void add(int port) { *this |= only(port); }
  void remove(int port) { *this -= only(port); }

  // Which way a branch on a mask goes is as good as random, so there are none here.

  static PortMask only(int port);
  /// This mask if `condition` holds, and otherwise an empty one.
  PortMask when(bool condition) const {
    return {words_[0] & all_if(condition), words_[1] & all_if(condition)};
  }

  /// Of a mask that is not empty.
  int first() const {
    const std::uint64_t in_high = all_if(words_[0] == 0);
    return __builtin_ctzll(words_[0] | (words_[1] & in_high)) + static_cast<int>(in_high & 64);
  }
  /// The first from `port` on, going round if there is none.
  int first_from(int port) const {
    const PortMask here = only(port);
    const PortMask later =
        *this & PortMask(-here.words_[0], -(here.words_[1] + (here.words_[0] != 0 ? 1 : 0)));
    return (later | when(later.empty())).first();
  }

  PortMask operator&(PortMask other) const {
    return {words_[0] & other.words_[0], words_[1] & other.words_[1]};
  }
  PortMask operator|(PortMask other) const {
    return {words_[0] | other.words_[0], words_[1] | other.words_[1]};
  }
  PortMask operator-(PortMask other) const {
    return {words_[0] & ~other.words_[0], words_[1] & ~other.words_[1]};
  }
  PortMask& operator|=(PortMask other) { return *this = *this | other; }
  PortMask& operator-=(PortMask other) { return *this = *this - other; }
  bool operator==(PortMask other) const {
    return ((words_[0] ^ other.words_[0]) | (words_[1] ^ other.words_[1])) == 0;
  }

  // A mask is its own iterator.
  PortMask begin() const { return *this; }
  static PortMask end() { return {}; }
  int operator*() const { return first(); }
  void operator++() {
    words_[1] &= words_[1] - (words_[0] == 0 ? 1 : 0);
    words_[0] &= words_[0] - 1;
  }

 private:
  constexpr PortMask(std::uint64_t low, std::uint64_t high) : words_{low, high} {}
  static std::uint64_t all_if(bool condition) { return -static_cast<std::uint64_t>(condition); }

  std::array<std::uint64_t, 2> words_{};
};

inline PortMask PortMask::only(int port) {
  static constexpr auto kMasks = [] {
    std::array<PortMask, kMaxSwitchPorts> masks;
    for (int n = 0; n < kMaxSwitchPorts; ++n) masks[n].words_[n / 64] = std::uint64_t{1} << n % 64;
    return masks;
  }();
  return kMasks[port];
}

}  // namespace nvlsim
