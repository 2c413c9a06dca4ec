#pragma once

#include <algorithm>

#include "nvlsim/base/core/counters.h"
#include "nvlsim/base/core/time.h"

namespace nvlsim {

/// A wait that is still going on, and so is not yet in its port's counts.
struct Stall {
  Count PortCounts::*cause = nullptr;  // null while nothing waits
  Time since = 0;

  void count_until(Time now, PortCounts& counts) const {
    if (cause != nullptr) [[unlikely]]
      counts.*cause += std::max<Time>(0, now - since);
  }
};

}  // namespace nvlsim
