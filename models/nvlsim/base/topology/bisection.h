#pragma once

#include "nvlsim/base/topology/topology.h"

namespace nvlsim {

/// Up to this many GPUs, every way of halving them is tried. Larger systems are halved by GPU number.
constexpr int kMostGpusHalvedEveryWay = 12;

/// The fewest links whose loss parts one half of the GPUs from the other. NvLink as the `kind` takes in
/// trunks.
int bisection_links(const Topology& topology, LinkKind kind);

}  // namespace nvlsim
