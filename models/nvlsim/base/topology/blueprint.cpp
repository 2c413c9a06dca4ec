#include "nvlsim/base/topology/blueprint.h"

#include <algorithm>
#include <map>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/protocol/packet.h"
#include "nvlsim/base/topology/cables.h"
#include "nvlsim/base/topology/multicast.h"
#include "nvlsim/base/topology/path_search.h"
#include "nvlsim/base/topology/routes.h"

namespace nvlsim {
namespace {

void check(const Layout& layout) {
  if (layout.gpus < 2) throw InputError("the number of GPUs is {}; expected at least 2", layout.gpus);
  if (layout.gpus + layout.cpus > kMaxEndpoints) {
    throw InputError("{} GPUs and {} CPUs are more than the limit of {} together", layout.gpus, layout.cpus,
                     kMaxEndpoints);
  }
  if (layout.gpus % layout.nodes != 0) {
    throw InputError("{} nodes do not share {} GPUs evenly", layout.nodes, layout.gpus);
  }
  if (layout.nodes % layout.racks != 0) {
    throw InputError("{} racks do not share {} nodes evenly", layout.racks, layout.nodes);
  }
}

std::vector<Device> devices_of(const Layout& layout) {
  std::vector<Device> devices;
  const auto add = [&](DeviceKind kind, int count) {
    for (int number = 0; number < count; ++number) {
      Device device{.kind = kind, .name = fmt::format("{}{}", device_stem(kind), number), .number = number};
      if (is_endpoint(kind)) {
        device.node = number * layout.nodes / count;
        device.rack = number * layout.racks / count;
      } else if (kind == DeviceKind::NvSwitch && layout.switches_per_tray > 0) {
        device.switch_tray = number / layout.switches_per_tray;
      } else if (layout.nodes == 1) {
        device.node = 0;
      }
      devices.push_back(std::move(device));
    }
  };
  add(DeviceKind::Gpu, layout.gpus);
  add(DeviceKind::Cpu, layout.cpus);
  add(DeviceKind::NvSwitch, layout.switches);
  add(DeviceKind::PcieSwitch, layout.pcie ? 1 : 0);
  return devices;
}

/// Takes cables, gives each end its port, and lays the ports out as a Topology.
class PatchPanel {
 public:
  explicit PatchPanel(const Layout& layout)
      : layout_(layout),
        devices_(devices_of(layout)),
        used_ports_(devices_.size()),
        sockets_(devices_.size()) {}

  void plug(const Cable& cable, std::string_view where, int wire = 0) {
    for (const CableEnd& end : {cable.from, cable.to}) {
      const std::size_t device = device_of(end);
      if (++used_ports_[device] > most_ports(end.kind)) {
        throw InputError("{} needs more than the limit of {} ports", devices_[device].name,
                         most_ports(end.kind));
      }
      plugs_.push_back({device, cable.kind, end.port, where, wire});
      if (end.port) claim(plugs_.size() - 1, *end.port);
    }
  }

  Topology finish() && {
    claim_lowest_free_ports();
    Topology topology{.devices = std::move(devices_)};
    topology.ports.reserve(plugs_.size());
    std::vector<PortId> port_of_plug(plugs_.size());
    for (std::size_t id = 0; id < topology.devices.size(); ++id) {
      Device& device = topology.devices[id];
      for (const auto& [socket, plug] : sockets_[id]) {
        port_of_plug[plug] = PortId(topology.ports.size());
        topology.ports.push_back({.name = port_name(device, socket),
                                  .number = socket.second,
                                  .device = DeviceId(id),
                                  .local = static_cast<LocalPort>(device.ports.size()),
                                  .kind = plugs_[plug].kind});
        device.ports.push_back(port_of_plug[plug]);
      }
    }
    std::vector<LinkClass>& classes = topology.link_classes;
    for (std::size_t i = 0; i < plugs_.size(); ++i) {
      Port& port = topology.ports[index(port_of_plug[i])];
      port.peer = port_of_plug[i ^ 1];
      const LinkClass own{plugs_[i].wire, port.kind,
                          !is_endpoint(topology.devices[plugs_[i ^ 1].device].kind)};
      // The plugs of one rule lie together.
      const auto known = std::find(classes.rbegin(), classes.rend(), own);
      port.link_class =
          static_cast<std::uint16_t>(known == classes.rend() ? classes.size() : classes.rend() - known - 1);
      if (known == classes.rend()) classes.push_back(own);
    }
    return topology;
  }

 private:
  struct Plug {
    std::size_t device;
    LinkKind kind;
    std::optional<int> number;
    std::string_view where;
    int wire;
  };
  /// Each kind of link counts its ports from 0, except that trunks are NVLinks.
  using Socket = std::pair<LinkKind, int>;

  static Socket socket_for(const Plug& plug, int number) {
    return {is_nvlink(plug.kind) ? LinkKind::NvLink : plug.kind, number};
  }

  static std::string port_name(const Device& device, Socket socket) {
    return fmt::format("{}.{}{}", device.name, port_stem(device.kind, socket.first), socket.second);
  }

  /// Devices lie in the order of DeviceKind.
  std::size_t device_of(const CableEnd& end) const {
    return end.device + (end.kind > DeviceKind::Gpu ? layout_.gpus : 0) +
           (end.kind > DeviceKind::Cpu ? layout_.cpus : 0) +
           (end.kind > DeviceKind::NvSwitch ? layout_.switches : 0);
  }

  /// Only after the last rule is it known which ports none asks for by number.
  void claim_lowest_free_ports() {
    std::map<std::pair<std::size_t, LinkKind>, int> next_to_try;
    for (std::size_t i = 0; i < plugs_.size(); ++i) {
      const Plug& plug = plugs_[i];
      if (plug.number) continue;
      int& number = next_to_try[{plug.device, socket_for(plug, 0).first}];
      while (sockets_[plug.device].contains(socket_for(plug, number))) ++number;
      claim(i, number++);
    }
  }

  void claim(std::size_t plug, int number) {
    const std::size_t device = plugs_[plug].device;
    const auto [socket, was_free] = sockets_[device].try_emplace(socket_for(plugs_[plug], number), plug);
    if (!was_free) {
      throw InputError("{} is used twice, first at {}", port_name(devices_[device], socket->first),
                       plugs_[socket->second].where);
    }
  }

  Layout layout_;
  std::vector<Device> devices_;
  std::vector<int> used_ports_;                         // by device
  std::vector<Plug> plugs_;                             // the two ends of a cable are neighbours
  std::vector<std::map<Socket, std::size_t>> sockets_;  // by device: the plug in each
};

/// A switch stands in the rack of an endpoint that it serves. Spines get a rack of their own.
void put_switches_in_racks(Topology& topology, int racks) {
  for (Device& device : topology.devices) {
    if (is_endpoint(device.kind)) continue;
    const auto downlink = std::ranges::find_if(
        device.ports, [&](PortId port) { return is_endpoint(topology[topology.across(port)].kind); });
    if (downlink != device.ports.end()) {
      device.rack = topology[topology.across(*downlink)].rack;
    } else if (racks > 1) {
      device.rack = racks;
    }
  }
}

void choose_paths(const Blueprint& blueprint, Topology& topology) {
  const int usual_sets = topology.vc_sets;
  topology.gpus_forward = blueprint.layout.forwarding;
  topology.takes_shortest_paths = blueprint.paths == PathChoice::Shortest;
  topology.vc_sets = blueprint.vc_sets.value_or(kMaxVcs / 2);
  int needed_sets = usual_sets;
  if (blueprint.paths != PathChoice::UpDown &&
      (topology.gpus_forward || topology.count(LinkKind::Trunk) > 0)) {
    PathSearch shortest(topology, {}, true);
    PathSearch up_down(topology, {}, false);
    for (int gpu = 0; gpu < topology.gpu_count(); ++gpu)
      topology.takes_shortest_paths |= shortest.towards(gpu) != up_down.towards(gpu);
    needed_sets = std::max(usual_sets, shortest.most_turns() + 1);
  }
  topology.vc_sets = blueprint.vc_sets.value_or(needed_sets);
  topology.copies_form_trees = copies_form_trees(topology);
}

Topology wire_up(const Blueprint& blueprint, bool with_pcie) {
  Layout layout = blueprint.layout;
  layout.pcie = with_pcie;
  if (with_pcie) layout.cpus = std::max(layout.cpus, 1);
  with_context(blueprint.where, [&] { check(layout); });

  PatchPanel panel(layout);
  for (const WireRule& rule : blueprint.wires) {
    with_context(rule.where, [&] {
      for (const Cable& cable : cables_of(rule, blueprint.layout)) panel.plug(cable, rule.where, rule.wire);
    });
  }
  const auto plug_into_pcie = [&](DeviceKind kind, int count) {
    for (int number = 0; number < count; ++number) {
      panel.plug({{kind, number}, {DeviceKind::PcieSwitch, 0}, LinkKind::Pcie}, blueprint.where);
    }
  };
  if (with_pcie) {
    with_context(blueprint.where + ": joining every GPU and CPU by PCIe", [&] {
      plug_into_pcie(DeviceKind::Gpu, layout.gpus);
      plug_into_pcie(DeviceKind::Cpu, layout.cpus);
    });
  }
  Topology topology = std::move(panel).finish();
  put_switches_in_racks(topology, layout.racks);
  choose_paths(blueprint, topology);
  return topology;
}

void require_connected(const Topology& topology) {
  for (const Device& device : topology.devices) {
    if (!device.ports.empty()) continue;
    throw InputError("disconnected: nothing is wired to {0}.{1}0 or to any other port of {0}{2}", device.name,
                     port_stem(device.kind, LinkKind::NvLink),
                     is_endpoint(device.kind) ? "; wire it, or set devices.pcie = true" : "");
  }
  std::vector<bool> reached(topology.devices.size());
  for (std::vector<DeviceId> open{DeviceId{0}}; !open.empty();) {
    const DeviceId device = open.back();
    open.pop_back();
    if (reached[index(device)]) continue;
    reached[index(device)] = true;
    for (const PortId port : topology[device].ports) open.push_back(topology.across(port));
  }
  for (const Port& port : topology.ports) {
    if (reached[index(port.device)]) continue;
    throw InputError(
        "disconnected: no link joins {} and its peer {} to the part that holds {}{}", port.name,
        topology[port.peer].name, topology.ports.front().name,
        is_endpoint(topology[port.device].kind) ? "; add a wire, or set devices.pcie = true" : "");
  }
}

bool every_gpu_pair_has_a_route(const Topology& topology) {
  const Routes routes(topology);
  const int gpus = topology.gpu_count();
  for (int from = 0; from < gpus; ++from) {
    for (int to = 0; to < gpus; ++to) {
      if (from != to && routes.from(DeviceId(from), DeviceId(to)).ports.empty()) return false;
    }
  }
  return true;
}

}  // namespace

Topology build_topology(const Blueprint& blueprint) {
  Topology topology = wire_up(blueprint, blueprint.layout.pcie);
  with_context(blueprint.where, [&] { require_connected(topology); });
  if (every_gpu_pair_has_a_route(topology)) return topology;
  return wire_up(blueprint, true);
}

}  // namespace nvlsim
