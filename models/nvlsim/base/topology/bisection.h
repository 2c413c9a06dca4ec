#pragma once

#include <span>

#include "nvlsim/base/topology/topology.h"

namespace nvlsim {

/// Up to this many GPUs, every way of halving them is tried. Larger systems are halved by GPU number.
constexpr int kMostGpusHalvedEveryWay = 12;

/// The least capacity whose loss parts one half of the GPUs from the other. `capacities` is by link class,
/// and 0 for links that do not count.
double bisection(const Topology& topology, std::span<const double> capacities);

}  // namespace nvlsim
