#include "nvlsim/data/scenario/system_bandwidth.h"

#include <algorithm>

#include "nvlsim/base/protocol/line_format.h"
#include "nvlsim/base/topology/bisection.h"

namespace nvlsim {

namespace {

double one_way_gbytes_per_s(const Parameters& parameters, LinkKind kind) {
  if (kind == LinkKind::Pcie) return kNanosecond / pcie_byte_time_ps(parameters.pcie);
  return kind == LinkKind::C2c ? parameters.c2c.link_gbytes_per_s : parameters.link.advertised_gbytes_per_s;
}

}  // namespace

Bandwidth advertised_bandwidth(const System& system, LinkKind kind) {
  const Topology& topology = system.topology;
  int most_links = 0;
  int all_links = 0;
  for (const Device& device : topology.devices) {
    if (device.kind != DeviceKind::Gpu) continue;
    const auto links = static_cast<int>(
        std::ranges::count(device.ports, kind, [&](PortId port) { return topology[port].kind; }));
    most_links = std::max(most_links, links);
    all_links += links;
  }
  const double both_ways = 2 * one_way_gbytes_per_s(system.parameters.values(), kind);
  return {.links_per_gpu = most_links,
          .per_gpu_gbytes_per_s = most_links * both_ways,
          .aggregate_gbytes_per_s = all_links * both_ways,
          .bisection_gbytes_per_s = bisection_links(topology, kind) * both_ways};
}

}  // namespace nvlsim
