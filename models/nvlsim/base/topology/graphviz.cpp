#include "nvlsim/base/topology/graphviz.h"

#include <fmt/core.h>

#include <array>
#include <map>
#include <set>
#include <tuple>

namespace nvlsim {

std::string to_graphviz(const Topology& topology, std::optional<int> node) {
  constexpr std::array<std::string_view, 4> kShapeOfDevice{"box", "ellipse", "hexagon", "diamond"};
  constexpr std::array<std::string_view, 4> kNameOfLink{"NVLink", "trunk", "C2C", "PCIe"};
  constexpr std::array<std::string_view, 4> kStyleOfLink{"solid", "bold", "dotted", "dashed"};

  std::map<std::tuple<DeviceId, DeviceId, LinkKind>, int> bundles;
  std::set<DeviceId> shown;
  for (const Port& port : topology.ports) {
    const DeviceId far = topology[port.peer].device;
    if (far < port.device || (node && topology[port.device].node != node && topology[far].node != node))
      continue;
    ++bundles[{port.device, far, port.kind}];
    shown.insert({port.device, far});
  }

  std::string text = "graph system {\n";
  for (const DeviceId device : shown) {
    text += fmt::format("  {} [shape={}];\n", topology[device].name,
                        kShapeOfDevice[index(topology[device].kind)]);
  }
  for (const auto& [bundle, links] : bundles) {
    const auto& [near, far, kind] = bundle;
    text += fmt::format("  {} -- {} [label=\"{} {}\", style={}];\n", topology[near].name, topology[far].name,
                        links, kNameOfLink[index(kind)], kStyleOfLink[index(kind)]);
  }
  return text + "}\n";
}

}  // namespace nvlsim
