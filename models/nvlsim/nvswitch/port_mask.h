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
  bool has(int port) const { return (word_of(port) & bit_of(port)) != 0; }
  int size() const { return std::popcount(words_[0]) + std::popcount(words_[1]); }
  void add(int port) { words_[static_cast<unsigned>(port) / 64] |= bit_of(port); }
  void remove(int port) { words_[static_cast<unsigned>(port) / 64] &= ~bit_of(port); }

  int first() const {
    return words_[0] != 0 ? std::countr_zero(words_[0]) : 64 + std::countr_zero(words_[1]);
  }
  /// The first from `port` on, going round if there is none.
  int first_from(int port) const {
    const std::uint64_t from_here = -bit_of(port);
    const PortMask later =
        *this & (port < 64 ? PortMask(from_here, ~std::uint64_t{0}) : PortMask(0, from_here));
    return (later.empty() ? *this : later).first();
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
  PortMask(std::uint64_t low, std::uint64_t high) : words_{low, high} {}
  static std::uint64_t bit_of(int port) { return std::uint64_t{1} << static_cast<unsigned>(port) % 64; }
  std::uint64_t word_of(int port) const { return port < 64 ? words_[0] : words_[1]; }

  std::array<std::uint64_t, 2> words_{};
};

}  // namespace nvlsim
