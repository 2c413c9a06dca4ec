#pragma once

#include <cstdint>

#include "nvlsim/base/protocol/packet.h"

namespace nvlsim {

/// Adds the sequence of x^58 + x^39 + 1 to the flits; a second one in step takes it off again. Being
/// additive, it leaves a wrong bit one wrong bit.
class Scrambler {
 public:
  Flit apply(Flit flit) {
    Flit sequence = 0;
#pragma GCC unroll 4
    for (int quarter = 0; quarter < 4; ++quarter) {
      // Both taps lie more than 32 bits back, so 32 new bits come at once.
      const auto fresh = static_cast<std::uint32_t>(history_ >> (58 - 32) ^ history_ >> (39 - 32));
      history_ = history_ << 32 | fresh;
      sequence = sequence << 32 | fresh;
    }
    return flit ^ sequence;
  }

 private:
  std::uint64_t history_ = 0x2B7E151628AED2A;  // the newest bit is the lowest
};

}  // namespace nvlsim
