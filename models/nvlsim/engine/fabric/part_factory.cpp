#include "nvlsim/engine/fabric/part_factory.h"

#include "nvlsim/base/topology/gangs.h"
#include "nvlsim/base/topology/path_search.h"
#include "nvlsim/hardware/link/link_port.h"
#include "nvlsim/hardware/pcie/framing.h"
#include "nvlsim/hardware/pcie/pcie_port.h"
#include "nvlsim/hardware/rtl/rtl_port.h"
#include "nvlsim/hardware/traffic/planner.h"

namespace nvlsim {

PartFactory::PartFactory(const Scenario& scenario, const FaultSchedule& faults, RtlFailure on_rtl_failure)
    : scenario_(scenario),
      topology_(scenario.system.topology),
      parameters_(scenario.parameters()),
      faults_(faults),
      on_rtl_failure_(std::move(on_rtl_failure)),
      groups_(multicast_groups(scenario)),
      heights_(heights_of(topology_)) {}

PortPlan PartFactory::ports_of(DeviceId device) {
  const std::vector<PortId>& ports = topology_[device].ports;
  return {static_cast<int>(ports.size()),
          [this, &ports](LocalPort port, Schedulable& wakeup) { return make_port(ports[port], wakeup); }};
}

std::unique_ptr<DevicePort> PartFactory::make_port(PortId id, Schedulable& wakeup) {
  const Port& port = topology_[id];
  const char* name = &port.name[port.name.find('.') + 1];
  if (port.kind == LinkKind::Pcie) return make_pcie_port(name, id, wakeup);
  const bool on_switch = !is_endpoint(topology_[port.device].kind);
  const LinkConfig config{.link = link_of(id),
                          .cuts_through = on_switch,
                          .weights = on_switch ? vc_weights(parameters_.nvswitch) : VcWeights{},
                          .output_buffer_flits = on_switch ? parameters_.nvswitch.output_buffer_flits
                                                           : parameters_.gpu.output_buffer_flits};
  const RxConfig rx{
      .coding = coding_of(id),
      .carries = scenario_.carries_bits() ? Channel::Carries::Bits : Channel::Carries::Descriptors,
      .faults = faults_.channel(id, config.link.ber),
      .seed = scenario_.seed,
      .stream_name = port.name + ".rx",
      .lookahead = parameters_.window};
  if (!std::ranges::binary_search(scenario_.rtl_ports, id))
    return std::make_unique<LinkPort>(name, config, rx, wakeup);
  return std::make_unique<RtlPort>(name, config, rx, wakeup, verilated::link_layer(),
                                   std::bind_front(on_rtl_failure_, id));
}

std::unique_ptr<DevicePort> PartFactory::make_pcie_port(const char* name, PortId id,
                                                        Schedulable& wakeup) const {
  const bool to_host = topology_[topology_[id].device].kind == DeviceKind::Cpu ||
                       topology_[topology_.across(id)].kind == DeviceKind::Cpu;
  return std::make_unique<PciePort>(
      name, to_host ? host_link(parameters_.pcie, topology_.gpu_count()) : parameters_.pcie,
      std::max(parameters_.gpu.latency, parameters_.nvswitch.latency),
      longest_packet_flits(parameters_.link.framing.max_payload_bytes), wakeup);
}

std::unique_ptr<Lanes> PartFactory::make_lanes(const char* name, PortId sender) {
  return std::make_unique<Lanes>(name, link_of(sender), faults_.channel(topology_[sender].peer, 0));
}

SwitchConfig PartFactory::switch_config(DeviceId id) const {
  const Device& device = topology_[id];
  const auto is_nvlinks = [&](PortId port) { return has_nvlink_format(scenario_.link(port)); };
  SwitchConfig config{
      .parameters = parameters_.nvswitch,
      .groups = groups_,
      .link_flit_ps = parameters_.flit_ps,
      .longest_packet_flits = longest_packet_flits(parameters_.link.framing.max_payload_bytes),
      .virtual_channels = parameters_.link.virtual_channels,
      .waits_for_crc =
          std::ranges::any_of(device.ports, is_nvlinks) && !std::ranges::all_of(device.ports, is_nvlinks),
      .device = id,
      .endpoints = topology_.endpoint_count(),
      .gangs = gangs_of(topology_, device),
      .random = Random(scenario_.seed, device.name + ".arbiter")};
  if (device.kind == DeviceKind::PcieSwitch) {
    config.link_flit_ps = kFlitBytes * pcie_byte_time_ps(host_link(parameters_.pcie, topology_.gpu_count()));
    config.parameters.arbitration_interval = 0;
  } else if (topology_.takes_shortest_paths) {
    config.routing = routing_config(id);
  }
  for (const PortId port : device.ports) config.is_trunk.push_back(topology_[port].kind == LinkKind::Trunk);
  return config;
}

RoutingConfig PartFactory::routing_config(DeviceId id) const {
  RoutingConfig config{.policy = parameters_.fabric.routing,
                       .device = id,
                       .virtual_channels = parameters_.link.virtual_channels,
                       .random = Random(scenario_.seed, topology_[id].name + ".router")};
  for (const PortId port : topology_[id].ports) {
    const DeviceId neighbour = topology_.across(port);
    config.neighbours.push_back({neighbour, heights_[index(neighbour)] > heights_[index(id)]});
  }
  return config;
}

const LineCoding& PartFactory::coding_of(PortId port) {
  return codings_.try_emplace(topology_[port].link_class, scenario_.link(port)).first->second;
}

}  // namespace nvlsim
