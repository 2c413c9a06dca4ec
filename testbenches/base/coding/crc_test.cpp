#include "nvlsim/base/coding/crc.h"

#include <gtest/gtest.h>

#include <boost/crc.hpp>
#include <cmath>
#include <set>

#include "nvlsim/base/core/parameter_set.h"
#include "nvlsim/base/core/random.h"

namespace nvlsim {
namespace {

/// A longest packet's body and the header after it.
constexpr int kCoveredBits = kMaxPacketFlits * kFlitBits;
const auto kCrc25 = static_cast<std::uint32_t>(ParameterSet().values().link.crc_polynomial);

/// What one wrong bit leaves, for each position. The code is linear, so a pattern leaves the XOR of its
/// bits'.
std::vector<std::uint32_t> single_bit_remainders(std::uint32_t polynomial) {
  const Crc crc(polynomial);
  std::vector<std::uint32_t> remainders(kCoveredBits);
  for (int bit = 0; bit < kCoveredBits; ++bit) {
    remainders[bit] = crc.append(0, Flit{1} << (kFlitBits - 1 - bit % kFlitBits));
    for (int flit = bit / kFlitBits + 1; flit < kMaxPacketFlits; ++flit)
      remainders[bit] = crc.append(remainders[bit], 0);
  }
  return remainders;
}

int escapes(const std::vector<std::uint32_t>& remainders, std::size_t wrong_bits, int trials) {
  Random random(1, "patterns");
  int escaped = 0;
  for (int trial = 0; trial < trials; ++trial) {
    std::set<std::uint32_t> bits;
    while (bits.size() < wrong_bits) bits.insert(random.below(kCoveredBits));
    std::uint32_t remainder = 0;
    for (const std::uint32_t bit : bits) remainder ^= remainders[bit];
    escaped += remainder == 0 ? 1 : 0;
  }
  return escaped;
}

TEST(Crc, AgreesWithBoost) {
  Random random(1, "flits");
  const Crc crc(kCrc25);
  boost::crc_basic<25> reference(kCrc25 & 0x1FFFFFF);
  const auto process = [&](Flit flit, int lowest_bit) {
    for (int bit = kFlitBits - 1; bit >= lowest_bit; --bit) reference.process_bit((flit >> bit & 1) != 0);
  };
  std::uint32_t body = 0;
  for (int n = 0; n < kMaxDataFlits; ++n) {
    const Flit flit = Flit{random()} << 64 | random();
    body = crc.append(body, flit);
    process(flit, 0);
  }
  const Flit header = (Flit{random()} << 64 | random()) << 25;
  process(header, 25);
  EXPECT_TRUE(crc.seal(body, header) == (header | reference.checksum()));
  EXPECT_EQ(crc.append(body, crc.seal(body, header)), 0);
}

TEST(Crc, CatchesEveryOneAndTwoBitErrorInALongestPacket) {
  const std::vector<std::uint32_t> remainders = single_bit_remainders(kCrc25);
  const std::set<std::uint32_t> distinct(remainders.begin(), remainders.end());
  EXPECT_FALSE(distinct.contains(0));
  EXPECT_EQ(distinct.size(), kCoveredBits);
}

TEST(Crc, CatchesSampledErrorsOfThreeToFiveBits) {
  const std::vector<std::uint32_t> remainders = single_bit_remainders(kCrc25);
  for (const int wrong_bits : {3, 4, 5}) EXPECT_EQ(escapes(remainders, wrong_bits, 100'000), 0);
}

/// No burst within these bits can cancel out if their remainders are linearly independent.
bool independent(const std::vector<std::uint32_t>& remainders, int first, int stride, int count) {
  std::array<std::uint32_t, 33> by_top_bit{};
  for (int n = 0; n < count; ++n) {
    std::uint32_t rest = remainders[first + n * stride];
    while (by_top_bit[std::bit_width(rest)] != 0) rest ^= by_top_bit[std::bit_width(rest)];
    if (rest == 0) return false;
    by_top_bit[std::bit_width(rest)] = rest;
  }
  return true;
}

TEST(Crc, CatchesEveryBurstOf25BitsOnOneLane) {
  const std::vector<std::uint32_t> remainders = single_bit_remainders(kCrc25);
  for (const int lanes : {1, 2, 4, 8}) {
    for (int first = 0; first + 24 * lanes < kCoveredBits; ++first)
      ASSERT_TRUE(independent(remainders, first, lanes, 25));
    EXPECT_FALSE(independent(remainders, 0, lanes, 26));
  }
}

TEST(Crc, AnEightBitOneMissesWhatTheorySays) {
  // x + 1 divides it, so it catches every odd pattern, and misses one in 2^7 of the heavy even ones.
  const std::vector<std::uint32_t> remainders = single_bit_remainders(0x107);
  EXPECT_EQ(escapes(remainders, 5, 20'000), 0);
  EXPECT_NEAR(escapes(remainders, 6, 128'000), 1000, 4 * std::sqrt(1000));
}

}  // namespace
}  // namespace nvlsim
