#pragma once

#include <bit>

#include "nvlsim/base/core/parameters.h"
#include "nvlsim/base/protocol/packet.h"

namespace nvlsim {

struct VcWeights {
  std::uint8_t request = 1;
  std::uint8_t response = 1;
};

inline VcWeights vc_weights(const SwitchParameters& nvswitch) {
  return {static_cast<std::uint8_t>(nvswitch.request_weight),
          static_cast<std::uint8_t>(nvswitch.response_weight)};
}

/// Weighted round robin: a virtual channel keeps its turn for as many packets as its weight.
class VcScheduler {
 public:
  explicit VcScheduler(VcWeights weights = {}) : weights_(weights) {}

  /// `ready` is a non-empty mask.
  Vc pick(unsigned ready) {
    if (ready == 1U << current_ && weights_.request + weights_.response == 2) return current_;
    if (turns_left_ == 0 || (ready >> current_ & 1) == 0) {
      const unsigned later = ready & ~1U << current_;
      current_ = static_cast<Vc>(std::countr_zero(later != 0 ? later : ready));
      turns_left_ = current_ % 2 == 0 ? weights_.request : weights_.response;
    }
    --turns_left_;
    return current_;
  }

 private:
  VcWeights weights_;
  Vc current_ = 0;
  std::uint8_t turns_left_ = 0;
};

}  // namespace nvlsim
