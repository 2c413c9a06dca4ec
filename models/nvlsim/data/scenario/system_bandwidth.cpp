#include "nvlsim/data/scenario/system_bandwidth.h"

#include <algorithm>

#include "nvlsim/base/protocol/line_format.h"
#include "nvlsim/base/topology/bisection.h"

namespace nvlsim {

namespace {

/// By link class. NvLink as the `kind` takes in trunks.
std::vector<double> two_way_gbytes_per_s(const System& system, LinkKind kind) {
  const Parameters& parameters = system.parameters.values();
  const auto one_way = [&](const LinkClass& links) {
    if (is_nvlink(kind) ? !is_nvlink(links.kind) : links.kind != kind) return 0.0;
    if (kind == LinkKind::Pcie) return kNanosecond / pcie_byte_time_ps(parameters.pcie);
    return kind == LinkKind::C2c ? parameters.c2c.link_gbytes_per_s
                                 : link_as_set(system, links.wire).advertised_gbytes_per_s;
  };
  std::vector<double> rates;
  rates.reserve(system.topology.link_classes.size());
  for (const LinkClass& links : system.topology.link_classes) rates.push_back(2 * one_way(links));
  return rates;
}

}  // namespace

Bandwidth advertised_bandwidth(const System& system, LinkKind kind) {
  const Topology& topology = system.topology;
  const std::vector<double> rates = two_way_gbytes_per_s(system, kind);
  Bandwidth bandwidth{.bisection_gbytes_per_s = bisection(topology, rates)};
  for (const Device& device : topology.devices) {
    if (device.kind != DeviceKind::Gpu) continue;
    int links = 0;
    double gbytes_per_s = 0;
    for (const PortId port : device.ports) {
      links += topology[port].kind == kind ? 1 : 0;
      gbytes_per_s += rates[topology[port].link_class];
    }
    bandwidth.links_per_gpu = std::max(bandwidth.links_per_gpu, links);
    bandwidth.per_gpu_gbytes_per_s = std::max(bandwidth.per_gpu_gbytes_per_s, gbytes_per_s);
    bandwidth.aggregate_gbytes_per_s += gbytes_per_s;
  }
  return bandwidth;
}

}  // namespace nvlsim
