// Flow control. A packet takes one header credit and one data credit for each data flit, once, however often
// it is replayed. The receiver reports running totals of what it has freed, so a lost report only delays
// them.
#pragma once

#include <algorithm>
#include <array>
#include <bit>

#include "nvlsim/core/parameters.h"
#include "nvlsim/protocol/frame.h"

namespace nvlsim {

constexpr CreditPool header_pool(Vc vc) { return static_cast<CreditPool>(2 * vc); }
constexpr CreditPool data_pool(Vc vc) { return static_cast<CreditPool>(2 * vc + 1); }
constexpr unsigned kAllPools = (1U << kCreditPools) - 1;

/// The sender's view of the far end's buffers.
class CreditGate {
 public:
  CreditGate(const CreditParameters& size, std::uint32_t total_mask) : size_(size), total_mask_(total_mask) {}

  bool admits(const Packet& packet) const {
    if (size_.sharing == BufferSharing::PerVc) [[likely]] {
      return in_use_[header_pool(packet.vc)] < size_.headers &&
             in_use_[data_pool(packet.vc)] + packet.data_flits <= size_.data_flits;
    }
    return fits_shared(header_pool(packet.vc), 1, size_.headers, 1) &&
           fits_shared(data_pool(packet.vc), packet.data_flits, size_.data_flits, kMaxDataFlits);
  }

  void take(const Packet& packet) {
    in_use_[header_pool(packet.vc)] += 1;
    in_use_[data_pool(packet.vc)] += packet.data_flits;
  }

  /// True if the report brought credits back.
  bool update(CreditPool pool, std::uint32_t freed_total) {
    if (in_doubt()) [[unlikely]]
      doubtful_pools_ &= ~(1U << pool);
    const std::uint32_t returned = (freed_total - freed_[pool]) & total_mask_;
    // More than is out can only come from damage that escaped the CRC.
    if (returned > static_cast<std::uint32_t>(in_use_[pool])) [[unlikely]]
      return false;
    freed_[pool] = freed_total;
    in_use_[pool] -= static_cast<int>(returned);
    return returned != 0;
  }

  /// A header was lost, and it may have held the last report on any pool.
  void doubt_all() { doubtful_pools_ = kAllPools; }
  bool in_doubt() const { return doubtful_pools_ != 0; }

  int in_use(CreditPool pool) const { return in_use_[pool]; }

 private:
  [[gnu::noinline]] bool fits_shared(CreditPool pool, int wanted, int size, int reserved) const {
    // Room for one packet is held back for every channel, so that none can shut another out.
    int claimed = 0;
    for (int other = pool % 2; other < kCreditPools; other += 2) {
      claimed += std::max(reserved, in_use_[other] + (other == pool ? wanted : 0));
    }
    return claimed <= kVcs * size;
  }

  CreditParameters size_;
  std::uint32_t total_mask_;
  unsigned doubtful_pools_ = 0;
  std::array<int, kCreditPools> in_use_{};
  std::array<std::uint32_t, kCreditPools> freed_{};
};

/// The receiver's totals, and which of them the sender has yet to hear.
class CreditReporter {
 public:
  /// `packets` is 0 or 1.
  void free(Vc vc, int data_flits, unsigned packets = 1) {
    const unsigned flits = packets * data_flits;
    freed_[header_pool(vc)] += packets;
    freed_[data_pool(vc)] += flits;
    news_ |= (packets | unsigned{flits != 0} << 1) << header_pool(vc);
  }

  void repeat_all() { news_ = kAllPools; }
  bool has_news() const { return news_ != 0; }

  /// Fills one of a header's places: pools with news go first, in turn; otherwise an old total is repeated.
  void report(LinkHeader& header, int place) {
    const unsigned candidates = news_ != 0 ? news_ : kAllPools;
    const unsigned twice_round = candidates | candidates << kCreditPools;
    const unsigned pool = (next_ + __builtin_ctz(twice_round >> next_)) % kCreditPools;
    next_ = pool + 1;
    news_ &= ~(1U << pool);
    header.pools[place] = static_cast<CreditPool>(pool);
    header.freed[place] = freed_[pool];
  }

 private:
  unsigned news_ = 0;
  unsigned next_ = 1;
  std::array<std::uint32_t, kCreditPools> freed_{};
};

}  // namespace nvlsim
