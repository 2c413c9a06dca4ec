#pragma once

#include <optional>
#include <string>

#include "nvlsim/base/topology/topology.h"

namespace nvlsim {

/// A graph for `dot`, with one edge for each bundle of parallel links. With `node`, only that node's links.
std::string to_graphviz(const Topology& topology, std::optional<int> node = std::nullopt);

}  // namespace nvlsim
