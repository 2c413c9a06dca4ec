// From the exact counts of a port to what its registers show.
#pragma once

#include "nvlsim/base/core/parameters.h"
#include "nvlsim/data/result/result.h"

namespace nvlsim {

struct PortTraits {
  const LinkParameters* link;  // null on PCIe
  bool on_switch;
  CounterParameters counters;
};

/// The counts that exist on such a port.
CounterView truth_view(const PortCounts& counts, PortTraits port);
/// Those that software can read, each stuck or wrapped at the width of its register.
CounterView software_view(const PortCounts& counts, PortTraits port);

/// 0 where software cannot read the count.
int register_bits(const CounterSpec& spec, PortTraits port);
constexpr Count highest_count(int bits) { return bits == 0 ? 0 : ~Count{0} >> (64 - bits); }

}  // namespace nvlsim
