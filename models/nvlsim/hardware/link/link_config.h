#pragma once

#include "nvlsim/base/core/parameters.h"
#include "nvlsim/base/protocol/frame.h"
#include "nvlsim/hardware/link/vc_scheduler.h"

namespace nvlsim {

/// One end of a link. `link` has nothing left at kAuto, and outlives the port.
struct LinkConfig {
  const LinkParameters& link;
  bool cuts_through;
  VcWeights weights;
  int output_buffer_flits;

  std::uint32_t sequence_mask() const {
    return totals_fit_header(link) ? (1U << kSequenceBits) - 1 : kWideSequenceMask;
  }
  std::uint32_t credit_mask() const {
    return totals_fit_header(link) ? (1U << kCreditBits) - 1 : kWideCreditMask;
  }
};

}  // namespace nvlsim
