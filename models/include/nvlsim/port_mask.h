#pragma once

#include <array>
#include <cstdint>

namespace nvlsim {

/// A set of a device's ports. `for (int port : mask)` visits them in ascending order.
class PortMask {
 public:
  static constexpr int kPorts = 512;

  bool empty() const { return *this == PortMask(); }
  bool has(int port) const { return (words_[port / 64] >> port % 64 & 1) != 0; }
  int size() const {
    int ports = 0;
    for (const std::uint64_t word : words_) ports += __builtin_popcountll(word);
    return ports;
  }
  void add(int port) { words_[port / 64] |= std::uint64_t{1} << port % 64; }
  void remove(int port) { words_[port / 64] &= ~(std::uint64_t{1} << port % 64); }
  /// Bit n is port n, for the first 64.
  std::uint64_t lowest_ports() const { return words_[0]; }

  static PortMask only(int port) {
    PortMask mask;
    mask.add(port);
    return mask;
  }
  /// `port` and all above it.
  static PortMask from(int port) {
    PortMask mask;
    for (int n = port / 64; n < kWords; ++n)
      mask.words_[n] = ~std::uint64_t{0} << (n == port / 64 ? port % 64 : 0);
    return mask;
  }
  /// This mask if `condition` holds, and otherwise an empty one.
  PortMask when(bool condition) const { return condition ? *this : PortMask(); }

  /// Of a mask that is not empty.
  int first() const { return *begin(); }
  /// The first from `port` on, going round if there is none.
  int first_from(int port) const {
    const PortMask later = *this & from(port);
    return later.empty() ? first() : later.first();
  }

  PortMask operator&(const PortMask& other) const { return *this - (*this - other); }
  PortMask operator|(const PortMask& other) const { return PortMask(*this) |= other; }
  PortMask operator-(const PortMask& other) const { return PortMask(*this) -= other; }
  PortMask& operator|=(const PortMask& other) {
    for (int n = 0; n < kWords; ++n) words_[n] |= other.words_[n];
    return *this;
  }
  PortMask& operator-=(const PortMask& other) {
    for (int n = 0; n < kWords; ++n) words_[n] &= ~other.words_[n];
    return *this;
  }
  bool operator==(const PortMask& other) const {
    std::uint64_t differences = 0;
    for (int n = 0; n < kWords; ++n) differences |= words_[n] ^ other.words_[n];
    return differences == 0;
  }
  bool operator!=(const PortMask& other) const { return !(*this == other); }

 private:
  static constexpr int kWords = kPorts / 64;
  using Words = std::array<std::uint64_t, kWords>;

 public:
  struct End {};
  /// It has a copy, so the mask may change in the loop.
  class Iterator {
   public:
    explicit Iterator(const Words& words) : words_(words), left_(words[0]) { skip_empty_words(); }
    int operator*() const { return 64 * word_ + __builtin_ctzll(left_); }
    void operator++() {
      left_ &= left_ - 1;
      skip_empty_words();
    }
    bool operator!=(End /*end*/) const { return left_ != 0; }

   private:
    void skip_empty_words() {
      while (left_ == 0 && word_ + 1 < kWords) left_ = words_[++word_];
    }

    Words words_;
    std::uint64_t left_;
    int word_ = 0;
  };
  Iterator begin() const { return Iterator(words_); }
  static End end() { return {}; }

 private:
  Words words_{};
};

}  // namespace nvlsim
