#pragma once

#include <array>
#include <cstdint>

namespace nvlsim {

/// A PortMask that fits one register, for the switches that have no more ports than that.
class NarrowPortMask {
 public:
  static constexpr int kPorts = 128;

  NarrowPortMask() = default;

  bool empty() const { return (words_[0] | words_[1]) == 0; }
  bool has(int port) const { return !(*this & only(port)).empty(); }
  int size() const { return __builtin_popcountll(words_[0]) + __builtin_popcountll(words_[1]); }
  void add(int port) { *this |= only(port); }
  void remove(int port) { *this -= only(port); }

  // Which way a branch on a mask goes is as good as random, so there are none here.

  static NarrowPortMask only(int port);
  /// `port` and all above it.
  static NarrowPortMask from(int port);
  /// This mask if `condition` holds, and otherwise an empty one.
  NarrowPortMask when(bool condition) const { return NarrowPortMask(words_ & all_if(condition)); }

  /// Of a mask that is not empty.
  int first() const { return *begin(); }
  /// The first from `port` on, going round if there is none.
  int first_from(int port) const {
    const NarrowPortMask later = *this & from(port);
    return (later | when(later.empty())).first();
  }

  NarrowPortMask operator&(NarrowPortMask other) const { return NarrowPortMask(words_ & other.words_); }
  NarrowPortMask operator|(NarrowPortMask other) const { return NarrowPortMask(words_ | other.words_); }
  NarrowPortMask operator-(NarrowPortMask other) const { return NarrowPortMask(words_ & ~other.words_); }
  NarrowPortMask& operator|=(NarrowPortMask other) { return *this = *this | other; }
  NarrowPortMask& operator-=(NarrowPortMask other) { return *this = *this - other; }
  bool operator==(NarrowPortMask other) const {
    return ((words_[0] ^ other.words_[0]) | (words_[1] ^ other.words_[1])) == 0;
  }
  bool operator!=(NarrowPortMask other) const { return !(*this == other); }

  struct End {};
  class Iterator {
   public:
    Iterator(std::uint64_t low, std::uint64_t high) : low_(low), high_(high) {}
    int operator*() const {
      const bool is_low = __builtin_expect_with_probability(low_ != 0, 1, 0.5);
      return (is_low ? 0 : 64) + __builtin_ctzll(is_low ? low_ : high_);
    }
    void operator++() {
      high_ &= high_ - (low_ == 0 ? 1 : 0);
      low_ &= low_ - 1;
    }
    bool operator!=(End /*end*/) const { return (low_ | high_) != 0; }

   private:
    std::uint64_t low_;
    std::uint64_t high_;
  };
  Iterator begin() const { return {words_[0], words_[1]}; }
  static End end() { return {}; }

 private:
  using Words [[gnu::vector_size(16)]] = std::uint64_t;

  constexpr explicit NarrowPortMask(Words words) : words_(words) {}
  static std::uint64_t all_if(bool condition) { return -static_cast<std::uint64_t>(condition); }

  Words words_{};
};

inline NarrowPortMask NarrowPortMask::only(int port) {
  static constexpr auto kMasks = [] {
    std::array<NarrowPortMask, kPorts> masks;
    for (int n = 0; n < kPorts; ++n)
      masks[n] = NarrowPortMask(Words{std::uint64_t{n < 64} << n % 64, std::uint64_t{n >= 64} << n % 64});
    return masks;
  }();
  return kMasks[port];
}

inline NarrowPortMask NarrowPortMask::from(int port) {
  static constexpr auto kMasks = [] {
    constexpr std::uint64_t kAll = ~std::uint64_t{0};
    std::array<NarrowPortMask, kPorts> masks;
    for (int n = 0; n < kPorts; ++n)
      masks[n] = NarrowPortMask(n < 64 ? Words{kAll << n, kAll} : Words{0, kAll << n % 64});
    return masks;
  }();
  return kMasks[port];
}

}  // namespace nvlsim
