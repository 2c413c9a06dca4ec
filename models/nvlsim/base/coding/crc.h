#pragma once

#include <array>
#include <cstdint>
#include <utility>

#include "nvlsim/base/protocol/packet.h"

namespace nvlsim {

/// Polynomial division, a flit at a time. A header's CRC covers the body before it and then the header
/// itself, whose last bits are chosen to leave no remainder. Boost.CRC is fast only for a polynomial fixed at
/// compile time, so it serves as the tests' reference.
class Crc {
 public:
  /// `polynomial` includes its top term.
  explicit Crc(std::uint64_t polynomial);

  /// The remainder once `flit` is appended to bits that left `remainder`.
  std::uint32_t append(std::uint32_t remainder, Flit flit) const {
    const auto low = static_cast<std::uint64_t>(flit);
    const auto high = static_cast<std::uint64_t>(flit >> 64);
    std::uint32_t result = 0;
#pragma GCC unroll 8
    for (int byte = 0; byte < 8; ++byte) {
      result ^= tables_[byte][low >> 8 * byte & 0xFF] ^ tables_[8 + byte][high >> 8 * byte & 0xFF];
    }
#pragma GCC unroll 4
    for (int byte = 0; byte < 4; ++byte) result ^= tables_[kFlitBytes + byte][remainder >> 8 * byte & 0xFF];
    return result;
  }

  /// Fills in the CRC field of a header that follows a body with this remainder.
  Flit seal(std::uint32_t body_remainder, Flit header) const {
    return header | append(body_remainder, header);
  }

 private:
  /// [n][v] is the remainder of the byte v followed by n zero bytes.
  std::array<std::array<std::uint32_t, 256>, kFlitBytes + 4> tables_{};
};

/// The CRCs of a stream of flits, at its sender or at its receiver.
class CrcStream {
 public:
  explicit CrcStream(std::int64_t polynomial) : crc_(polynomial) {}

  void restart() { remainder_ = 0; }
  /// Takes the next flit. A header comes back with its CRC.
  Flit seal(Flit flit, bool is_header) {
    if (is_header) return crc_.seal(std::exchange(remainder_, 0), flit);
    remainder_ = crc_.append(remainder_, flit);
    return flit;
  }
  /// Takes the next flit. True for a header that fails.
  bool fails(Flit flit, bool is_header) {
    remainder_ = crc_.append(remainder_, flit);
    return is_header && std::exchange(remainder_, 0) != 0;
  }

 private:
  Crc crc_;
  std::uint32_t remainder_ = 0;
};

}  // namespace nvlsim
