#pragma once

#include <vector>

#include "nvlsim/core/parameters.h"
#include "nvlsim/link/vc_scheduler.h"
#include "nvlsim/protocol/frame.h"

namespace nvlsim {

/// Descriptors can count further than a real header.
constexpr std::uint32_t kWideTotalMask = ~0U >> 1;

/// One end of a link. `link` has nothing left at kAuto, and outlives the port.
struct LinkConfig {
  const LinkParameters& link;
  bool cuts_through;
  VcWeights weights;
  int output_buffer_flits;
  /// Where the frames go. It is emptied after each window, so all ports can share one, which stays in the
  /// cache.
  std::vector<Frame>& wire;

  std::uint32_t total_mask(int field_bits) const {
    return totals_fit_header(link) ? (1U << field_bits) - 1 : kWideTotalMask;
  }
};

}  // namespace nvlsim
