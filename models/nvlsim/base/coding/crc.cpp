#include "nvlsim/base/coding/crc.h"

#include <bit>

namespace nvlsim {

Crc::Crc(std::uint64_t polynomial) {
  const std::uint64_t top_term = std::bit_floor(polynomial);
  std::uint64_t power_of_x = 1;
  for (auto& table : tables_) {
    for (unsigned bit = 1; bit < table.size(); bit *= 2) {
      for (unsigned lower = 0; lower < bit; ++lower)
        table[bit + lower] = table[lower] ^ static_cast<std::uint32_t>(power_of_x);
      power_of_x <<= 1;
      if ((power_of_x & top_term) != 0) power_of_x ^= polynomial;
    }
  }
}

}  // namespace nvlsim
