#pragma once

#include <bit>
#include <cstdint>

#include "nvlsim/core/ids.h"
#include "nvlsim/core/slot_clock.h"

namespace nvlsim {

/// A set of a switch's ports. `for (int port : mask)` visits them in ascending order.
class PortMask {
 public:
  static_assert(kMaxSwitchPorts == 128);

  PortMask() = default;
  static PortMask only(int port) { return PortMask(Uint128{1} << port); }

  bool empty() const { return bits_ == 0; }
  bool has(int port) const { return !(*this & only(port)).empty(); }
  int size() const { return std::popcount(low()) + std::popcount(high()); }
  void add(int port) { *this |= only(port); }
  void remove(int port) { *this = *this - only(port); }

  int first() const { return low() != 0 ? std::countr_zero(low()) : 64 + std::countr_zero(high()); }
  /// The first from `port` on, going round if there is none.
  int first_from(int port) const {
    const PortMask later(bits_ & ~Uint128{0} << port);
    return (later.empty() ? *this : later).first();
  }

  PortMask operator&(PortMask other) const { return PortMask(bits_ & other.bits_); }
  PortMask operator|(PortMask other) const { return PortMask(bits_ | other.bits_); }
  PortMask operator-(PortMask other) const { return PortMask(bits_ & ~other.bits_); }
  PortMask& operator|=(PortMask other) { return *this = *this | other; }
  bool operator==(const PortMask&) const = default;

  // A mask is its own iterator.
  PortMask begin() const { return *this; }
  static PortMask end() { return {}; }
  int operator*() const { return first(); }
  void operator++() { bits_ &= bits_ - 1; }

 private:
  explicit PortMask(Uint128 bits) : bits_(bits) {}
  std::uint64_t low() const { return static_cast<std::uint64_t>(bits_); }
  std::uint64_t high() const { return static_cast<std::uint64_t>(bits_ >> 64); }

  Uint128 bits_ = 0;
};

}  // namespace nvlsim
