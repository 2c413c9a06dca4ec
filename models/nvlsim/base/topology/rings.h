#pragma once

#include <vector>

#include "nvlsim/base/topology/routes.h"

namespace nvlsim {

/// The directed rings over which a collective among `gpus` splits its bytes equally. Each is an order of
/// positions in `gpus` that begins with 0.
///
/// Behind switches there is one ring, in the given order. GPUs do not forward, so on a direct mesh a bounded
/// search finds the most rings that fit the links that `routes` use; a ring appears twice if it should carry
/// twice the share of another. Where no NVLink ring exists, there is one ring with the fewest hops over PCIe.
std::vector<std::vector<int>> find_rings(const Topology& topology, const Routes& routes,
                                         const std::vector<int>& gpus);

}  // namespace nvlsim
