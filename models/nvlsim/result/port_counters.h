#pragma once

#include "nvlsim/core/parameters.h"
#include "nvlsim/result/result.h"

namespace nvlsim {

struct PortTraits {
  const LinkParameters* link;  // null on PCIe
  bool on_switch;
};

/// The counts that exist on such a port.
CounterView truth_view(const PortCounts& counts, PortTraits port);
/// Those that software can read, each stuck at the highest value that its register holds.
CounterView software_view(const PortCounts& counts, PortTraits port);

}  // namespace nvlsim
