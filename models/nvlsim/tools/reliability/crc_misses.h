#pragma once

#include <cstdint>
#include <vector>

namespace nvlsim {

/// For each number of wrong bits from 0 to `most_wrong`, the exact share of such patterns among `bits` bits
/// that the CRC misses. `polynomial` has its top and its constant term, and `most_wrong` is at most half
/// of `bits`.
std::vector<double> crc_miss_shares(std::uint32_t polynomial, int bits, int most_wrong);

}  // namespace nvlsim
