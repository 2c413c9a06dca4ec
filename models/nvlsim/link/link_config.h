#pragma once

#include "nvlsim/core/parameters.h"
#include "nvlsim/link/vc_scheduler.h"
#include "nvlsim/protocol/frame.h"

namespace nvlsim {

/// One end of a link. `link` has nothing left at kAuto, and outlives the port.
struct LinkConfig {
  const LinkParameters& link;
  bool cuts_through;
  VcWeights weights;
  int output_buffer_flits;

  std::uint32_t total_mask(int field_bits) const {
    return totals_fit_header(link) ? (1U << field_bits) - 1 : ~0U;
  }
};

}  // namespace nvlsim
