#pragma once

#include "hardware/rtl/lockstep.h"
#include "nvlsim/hardware/link/credits.h"

namespace nvlsim::test {

constexpr std::uint32_t kCreditMask = (1U << kCreditBits) - 1;
constexpr std::uint32_t kSequenceMask = (1U << kSequenceBits) - 1;

inline CreditParameters random_credits(Lockstep& bench) {
  return {.headers = bench.between(1, 12),
          .data_flits = bench.between(kMaxDataFlits, 160),
          .sharing = bench.chance(0.5) ? BufferSharing::PerVc : BufferSharing::Shared};
}

/// As the pins have it.
inline Uint128 credits_in_use(const CreditGate& gate) {
  Uint128 pools = 0;
  for (CreditPool pool = 0; pool < kCreditPools; ++pool)
    pools |= Uint128(gate.in_use(pool)) << pool * kCreditBits;
  return pools;
}

/// A far end that frees its buffers at random, and now and then reports more than it ever held.
class FarBuffers {
 public:
  void report(Lockstep& bench, const CreditGate& gate, LinkHeader& header, int place) {
    const auto pool = header.pools[place] = static_cast<CreditPool>(bench.between(0, kCreditPools - 1));
    const int reported = place == 1 && pool == header.pools[0] ? just_freed_ : 0;
    const int held = gate.in_use(pool) - reported;
    const bool is_damaged = bench.chance(0.02);
    just_freed_ = is_damaged || !is_freeing ? 0 : bench.between(0, held);
    freed_[pool] += just_freed_;
    header.freed[place] = (freed_[pool] + (is_damaged ? held + bench.between(1, 3) : 0)) & kCreditMask;
  }

  bool is_freeing = true;

 private:
  std::array<std::uint32_t, kCreditPools> freed_{};
  int just_freed_ = 0;
};

}  // namespace nvlsim::test
