#pragma once

#include "nvlsim/base/core/parameters.h"
#include "nvlsim/base/protocol/frame.h"
#include "nvlsim/hardware/link/vc_scheduler.h"

namespace nvlsim {

/// Descriptors can count further than a real header.
constexpr std::uint32_t kWideTotalMask = ~0U >> 1;

/// One end of a link. `link` has nothing left at kAuto, and outlives the port.
struct LinkConfig {
  const LinkParameters& link;
  bool cuts_through;
  VcWeights weights;
  int output_buffer_flits;

  std::uint32_t total_mask(int field_bits) const {
    return totals_fit_header(link) ? (1U << field_bits) - 1 : kWideTotalMask;
  }
};

}  // namespace nvlsim
