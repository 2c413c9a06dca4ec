// Flits in DPI's vectors, which are not aligned as a Flit is.
#pragma once

#include <cstring>

#include "nvlsim/base/protocol/packet.h"

namespace nvlsim {

constexpr int kFlitWords = kFlitBits / 32;

inline Flit flit_in(const std::uint32_t* words) {
  Flit flit = 0;
  std::memcpy(&flit, words, sizeof flit);
  return flit;
}

inline void put_flit(Flit flit, std::uint32_t* words) { std::memcpy(words, &flit, sizeof flit); }

}  // namespace nvlsim
