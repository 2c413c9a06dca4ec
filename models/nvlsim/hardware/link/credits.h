// Flow control. A packet takes one header credit and one data credit for each data flit, once, however often
// it is replayed. The receiver reports running totals of what it has freed, so a lost report only delays
// them.
#pragma once

#include <algorithm>
#include <array>
#include <bit>

#include "nvlsim/base/core/either.h"
#include "nvlsim/base/core/parameters.h"
#include "nvlsim/base/protocol/frame.h"

namespace nvlsim {

constexpr CreditPool header_pool(Vc vc) { return static_cast<CreditPool>(2 * vc); }
constexpr CreditPool data_pool(Vc vc) { return static_cast<CreditPool>(2 * vc + 1); }
constexpr unsigned pools_of(int vcs) { return ~0U >> (kMaxCreditPools - 2 * vcs); }

/// The sender's view of the far end's buffers.
class CreditGate {
 public:
  CreditGate(const CreditParameters& size, std::uint32_t total_mask, int vcs = kVcs,
             int most_data_flits = kMaxDataFlits)
      : size_(size), total_mask_(total_mask), vcs_(vcs), most_data_flits_(most_data_flits) {}

  bool admits(const Packet& packet) const {
    if (size_.sharing == BufferSharing::PerVc) [[likely]] {
      return in_use(header_pool(packet.vc)) < size_.headers &&
             in_use(data_pool(packet.vc)) + packet.data_flits <= size_.data_flits;
    }
    return fits_shared(header_pool(packet.vc), 1, size_.headers, 1) &&
           fits_shared(data_pool(packet.vc), packet.data_flits, size_.data_flits, most_data_flits_);
  }
  /// Packets of this many flits in all are sure to be admitted.
  int assured_flits(Vc vc) const {
    if (size_.sharing != BufferSharing::PerVc) return 0;
    return std::min(size_.headers - in_use(header_pool(vc)), size_.data_flits - in_use(data_pool(vc)));
  }

  void take(const Packet& packet) {
    pools_[header_pool(packet.vc)].taken += 1;
    pools_[data_pool(packet.vc)].taken += packet.data_flits;
  }

  /// Returns how many credits the report brought back. More than are out can only come from damage that
  /// escaped the CRC; such a report is ignored, and gives -1.
  int update(CreditPool pool, std::uint32_t freed_total) {
    doubtful_pools_ &= ~(1U << pool);
    const auto returned = static_cast<int>((freed_total - pools_[pool].freed) & total_mask_);
    if (returned > in_use(pool)) [[unlikely]]
      return -1;
    pools_[pool].freed = freed_total;
    return returned;
  }

  /// A header was lost, and it may have held the last report on any pool.
  void doubt_all() { doubtful_pools_ = pools_of(vcs_); }
  bool in_doubt() const { return doubtful_pools_ != 0; }

  int in_use(CreditPool pool) const {
    return static_cast<int>((pools_[pool].taken - pools_[pool].freed) & total_mask_);
  }

 private:
  struct Totals {
    std::uint32_t taken;
    std::uint32_t freed;
  };

  [[gnu::noinline]] bool fits_shared(CreditPool pool, int wanted, int size, int reserved) const {
    // Room for one packet is held back for every channel, so that none can shut another out.
    int claimed = 0;
    for (int other = pool % 2; other < 2 * vcs_; other += 2) {
      claimed += std::max(reserved, in_use(static_cast<CreditPool>(other)) + (other == pool ? wanted : 0));
    }
    return claimed <= vcs_ * size;
  }

  CreditParameters size_;
  std::uint32_t total_mask_;
  unsigned doubtful_pools_ = 0;
  std::array<Totals, kMaxCreditPools> pools_{};
  int vcs_;
  int most_data_flits_;
};

/// The receiver's totals, and which of them the sender has yet to hear.
class CreditReporter {
 public:
  explicit CreditReporter(int vcs = kVcs) : all_pools_(pools_of(vcs)) {}

  /// `packets` is 0 or 1.
  void free(Vc vc, int data_flits, unsigned packets = 1) {
    const unsigned flits = packets * data_flits;
    const unsigned pool = 2U * vc;
    freed_[pool] += packets;
    freed_[pool + 1] += flits;
    news_ |= (packets + 2 * unsigned{flits != 0}) << pool;
  }

  void repeat_all() { news_ = all_pools_; }
  bool has_news() const { return news_ != 0; }

  /// Fills one of a header's places: pools with news go first, in turn; otherwise an old total is repeated.
  void report(LinkHeader& header, int place) {
    const std::uint64_t pools = either(news_ != 0, news_, all_pools_);
    // A second copy above the first makes the search wrap around.
    const auto pool = static_cast<CreditPool>(
        std::countr_zero((pools | pools << kMaxCreditPools) & ~std::uint64_t{1} << last_pool_) %
        kMaxCreditPools);
    last_pool_ = pool;
    news_ &= ~(1U << pool);
    header.freed[place] = freed_[pool];
    header.pools[place] = pool;
  }

 private:
  unsigned all_pools_;
  unsigned news_ = 0;
  unsigned last_pool_ = 0;
  std::array<std::uint32_t, kMaxCreditPools> freed_{};
};

}  // namespace nvlsim
