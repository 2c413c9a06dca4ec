#include "nvlsim/monitoring/telemetry/wiring.h"

#include <algorithm>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/number_list.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/base/topology/place.h"

namespace nvlsim {
namespace {

PortName nvlink_port(const std::string& id) {
  const std::optional<PortName> name = port_named(id);
  if (!name || name->device >= kMaxEndpoints || name->link >= kMaxSwitchPorts)
    throw InputError("found the port {}; expected a name such as gpu0.link3", in_quotes(id));
  return *name;
}

/// An early result does not say where its GPUs are, so they all go on one host.
std::vector<int> nodes_of_gpus(const Result& result) {
  if (!result.gpu_nodes.empty()) return result.gpu_nodes;
  std::set<std::string_view> gpus;
  for (const auto* ports : {&result.ports, &result.host_ports}) {
    for (const PortRecord& port : *ports) {
      if (port.id.starts_with("gpu")) gpus.insert(split(port.id, '.').front());
    }
  }
  return std::vector<int>(gpus.size());
}

}  // namespace

Topology nvlink_topology_of(const Result& result) {
  Topology topology;
  std::map<PortName, DeviceId> devices;
  const auto add_device = [&](PortName name, std::optional<int> node) {
    const auto [found, is_new] = devices.try_emplace(name, static_cast<DeviceId>(devices.size()));
    if (is_new)
      topology.devices.push_back(
          {.kind = name.kind, .name = name.text(), .number = name.device, .node = node});
    return found->second;
  };
  const std::vector<int> nodes = nodes_of_gpus(result);
  if (nodes.empty() || nodes.size() > kMaxEndpoints)
    throw InputError("the result holds {} GPUs; expected 1 to {}", nodes.size(), kMaxEndpoints);
  for (const int node : nodes) add_device({DeviceKind::Gpu, static_cast<int>(devices.size())}, node);

  std::map<std::string_view, PortId> ids;
  for (const PortRecord& port : result.ports)
    ids.emplace(port.id, static_cast<PortId>(&port - result.ports.data()));
  for (const PortRecord& port : result.ports) {
    const PortName name = nvlink_port(port.id);
    if (!ids.contains(port.peer))
      throw InputError("{} leads to {}, which is no port of the result", port.id, in_quotes(port.peer));
    if (name.kind == DeviceKind::Gpu && name.device >= std::ssize(nodes))
      throw InputError("found the port {} in a result of {} GPUs", port.id, nodes.size());
    const DeviceId device = add_device(name.owner(), std::nullopt);
    std::vector<PortId>& wired = topology.devices[index(device)].ports;
    topology.ports.push_back(
        {port.id, name.link, device, static_cast<LocalPort>(wired.size()), ids[port.peer], LinkKind::NvLink});
    wired.push_back(ids[port.id]);
  }
  return topology;
}

std::vector<int> gpus_seen(const Topology& topology, std::optional<std::int64_t> node) {
  return node ? topology.gpus_of_node(*node) : first_numbers(topology.gpu_count());
}

PortName name_of(const Topology& topology, PortId port) {
  const Device& device = topology[topology[port].device];
  return {device.kind, device.number, topology[port].number};
}

std::set<PortName> ports_struck_by(const Event& injected, const Topology& topology) {
  std::set<PortName> ports;
  for (const std::string& id : injected.ports) ports.insert(nvlink_port(id));
  // An early result has only the target, and does not say what a switch tray or a rack holds.
  const std::string target = canonical(injected.place);
  if (!ports.empty() || target.starts_with("switch_tray") || target.starts_with("rack")) return ports;
  for (const PortId port : find_place(topology, injected.place).ports) ports.insert(name_of(topology, port));
  return ports;
}

}  // namespace nvlsim
