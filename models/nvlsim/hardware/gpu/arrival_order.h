#pragma once

#include <algorithm>
#include <array>
#include <bit>

#include "nvlsim/base/core/ids.h"
#include "nvlsim/base/core/time.h"

namespace nvlsim {

/// Which of an endpoint's links has the next arrival, the lowest among equals: a knock-out tournament, in
/// which a change replays only that link's matches.
class ArrivalOrder {
 public:
  /// No arrival lies more than an hour from `now`.
  template <class TimeOf>
  ArrivalOrder(std::size_t links, Time now, TimeOf time_of) : leaves_(std::bit_ceil(links)), now_(now) {
    for (std::size_t link = 0; link < leaves_; ++link)
      keys_[leaves_ + link] = key(link, link < links ? time_of(static_cast<int>(link)) : kNever);
    for (std::size_t node = leaves_ - 1; node > 0; --node)
      keys_[node] = std::min(keys_[2 * node], keys_[2 * node + 1]);
  }

  LocalPort link() const { return static_cast<LocalPort>(keys_[1] & (kMaxEndpointPorts - 1)); }
  Time time() const {
    const Time ahead = keys_[1] >> kLinkBits;
    return ahead == kHour ? kNever : now_ + ahead;
  }

  void update(LocalPort link, Time time) {
    std::int64_t winner = key(link, time);
    for (std::size_t node = leaves_ + link; node > 1; node /= 2) {
      keys_[node] = winner;
      winner = std::min(winner, keys_[node ^ 1]);
    }
    keys_[1] = winner;
  }

 private:
  static constexpr int kLinkBits = std::countr_zero(unsigned{kMaxEndpointPorts});

  std::int64_t key(std::size_t link, Time time) const {
    return std::min(time - now_, kHour) << kLinkBits | static_cast<std::int64_t>(link);
  }

  std::size_t leaves_;
  Time now_;
  std::array<std::int64_t, 2 * kMaxEndpointPorts> keys_;  // node n plays 2n and 2n + 1
};

}  // namespace nvlsim
