#include "nvlsim/fabric/fabric.h"

#include "nvlsim/pcie/framing.h"
#include "nvlsim/pcie/pcie_port.h"
#include "nvlsim/result/port_counters.h"
#include "nvlsim/rtl/rtl_port.h"
#include "nvlsim/scenario/auto_parameters.h"
#include "nvlsim/topology/gangs.h"
#include "nvlsim/traffic/planner.h"
#include "nvlsim/traffic/synthetic.h"

namespace nvlsim {
namespace {

/// Two steps, if the cores allow it: a link's state then has to be fetched half as often.
Time window_for(const Parameters& parameters, Fabric::Callers callers) {
  const Time step = parameters.window;
  const Time reach =
      std::min({parameters.nvswitch.latency, parameters.gpu.latency, parameters.fabric.control_latency});
  return callers == Fabric::Callers::None && 2 * step <= reach ? 2 * step : step;
}

/// SystemC keeps the dot for its hierarchy.
std::string module_name(std::string name) {
  std::ranges::replace(name, '.', '_');
  return name;
}

}  // namespace

Fabric::Fabric(const Scenario& scenario, Callers callers)
    : scenario_(scenario),
      topology_(scenario.system.topology),
      parameters_(scenario.parameters()),
      groups_(multicast_groups(scenario)),
      timebase_(parameters_.window, window_for(parameters_, callers)),
      scoreboard_(topology_.endpoint_count(), groups_),
      faults_(scenario.faults, topology_, parameters_, scenario.seed,
              std::holds_alternative<Soak>(scenario.work) ? FaultSchedule::Heats::AllLinks
                                                          : FaultSchedule::Heats::NamedLinks),
      port_faults_(scenario, faults_),
      manager_("fabric_manager", timebase_, scenario, faults_),
      ports_(topology_.ports.size()),
      channels_(ports_.size()),
      meters_(ports_.size()) {
  for (std::size_t id = 0; id < topology_.devices.size(); ++id) add_device(static_cast<DeviceId>(id));
  for (std::size_t id = 0; id < topology_.ports.size(); ++id) {
    const auto near = static_cast<PortId>(id);
    const Port& port = topology_[near];
    if (near < port.peer)
      port.kind == LinkKind::Pcie ? add_pcie_link(near, port.peer) : add_link(near, port.peer);
    devices_[index(port.device)]->attach(*ports_[id], timed_port(port.peer));
  }
  for (const auto& device : devices_) manager_.manage(*device);
  manager_.on_start([this](Time start) {
    for (const auto& lanes : lanes_) lanes->set_workload_start(start);
    port_faults_.start(start);
  });
}

Result Fabric::result(Time start, Time end, Time now, const Unseen& unseen) {
  Result result{.failure = manager_.failure(),
                .system = scenario_.system.name,
                .fidelity = fidelity_names()[index(scenario_.fidelity)],
                .seed = scenario_.seed,
                .sim_time = end - start,
                .training_time = start,
                .notes = scenario_.system.notes,
                .traffic = scoreboard_.traffic(),
                .integrity = scoreboard_.integrity(),
                .events = manager_.events(start, now)};
  if (result.failure) *result.failure += manager_.circumstances();
  std::ranges::move(manager_.notes_on_policies(), std::back_inserter(result.notes));
  result.gpu_model = scenario_.system.gpu_model;
  double capacity_flits = 0;
  for (int gpu = 0; gpu < topology_.gpu_count(); ++gpu) {
    result.gpu_nodes.push_back(topology_.devices[gpu].node.value_or(0));
    capacity_flits +=
        flits_per_ps(scenario_.system, static_cast<DeviceId>(gpu)) * static_cast<double>(result.sim_time);
  }
  const auto flits = static_cast<double>(scoreboard_.measured_flits() + unseen.flits);
  result.traffic.packets_delivered += unseen.packets;
  result.traffic.accepted_load = capacity_flits > 0 ? flits / capacity_flits : 0;
  for (const ParameterRecord& record : scenario_.system.parameters.records()) {
    result.parameters.emplace_back(record.key, record.value);
  }
  for (const PortId id : scenario_.rtl_ports) {
    result.notes.push_back(fmt::format("{} ran as RTL, for {} clock cycles", topology_[id].name,
                                       static_cast<const RtlPort&>(*ports_[index(id)]).cycles()));
  }
  read_ports(now, result, unseen.ports);
  return result;
}

PortStatus Fabric::status_of(PortId id, Time now) {
  const Port& port = topology_[id];
  PortStatus status = ports_[index(id)]->status(now);
  // Nothing waits for a job that has ended.
  const Time waited_until = std::min(now, manager_.end_time());
  status.open_stall.count_until(waited_until, status.counts);
  if (const auto* nvswitch = dynamic_cast<const NvSwitch*>(devices_[index(port.device)].get()))
    nvswitch->crossbar().count_stalls(port.local, waited_until, status.counts);
  return status;
}

PortRecord Fabric::record_of(PortId id, const PortStatus& status) {
  const Port& port = topology_[id];
  const PortTraits traits{.link = port.kind == LinkKind::Pcie ? nullptr : &coding_of(port.kind).link,
                          .on_switch = topology_[port.device].kind == DeviceKind::NvSwitch,
                          .counters = parameters_.counters};
  return {port.name,
          topology_[port.peer].name,
          status.state,
          status.active_lanes,
          status.lane_rate_gbps,
          software_view(status.counts, traits),
          truth_view(status.counts, traits)};
}

void Fabric::read_ports(Time now, Result& result, std::span<const PortCounts> added) {
  const Time start = result.training_time;
  for (std::size_t n = 0; n < ports_.size(); ++n) {
    const auto id = static_cast<PortId>(n);
    PortStatus status = status_of(id, now);
    if (!added.empty()) status.counts += added[n];
    PortRecord port = record_of(id, status);
    if (result.sim_time > 0)
      port.wire_use = account_for_wire(status.counts, wire_facts(id, status, start, start + result.sim_time));
    (is_nvlink(topology_[id].kind) ? result.ports : result.host_ports).push_back(std::move(port));
  }
}

WireFacts Fabric::wire_facts(PortId id, const PortStatus& status, Time start, Time end) {
  const LinkKind kind = topology_[id].kind;
  if (kind != LinkKind::Pcie) return meters_[index(id)].facts(coding_of(kind).link, start, end);
  const double lane_gbytes_per_s = status.lane_rate_gbps / 8;
  return {.gbytes_per_s = status.active_lanes * lane_gbytes_per_s,
          .coding_factor =
              parameters_.pcie.lanes * lane_gbytes_per_s * pcie_byte_time_ps(parameters_.pcie) / kNanosecond,
          .duration = end - start,
          .time_up = end - start,
          .rate_while_up = 1};
}

void Fabric::add_device(DeviceId id) {
  const Device& device = topology_[id];
  if (!is_endpoint(device.kind)) {
    devices_.push_back(std::make_unique<NvSwitch>(device.name.c_str(), timebase_, switch_config(id)));
    return;
  }
  const EndpointConfig config{.parameters = parameters_.gpu,
                              .groups = groups_,
                              .id = id,
                              .endpoints = topology_.endpoint_count(),
                              .invents_data = scenario_.fidelity == Fidelity::Bit,
                              .observer = scoreboard_,
                              .errors = manager_};
  auto endpoint = std::make_unique<Endpoint>(device.name.c_str(), timebase_, config);
  endpoints_.push_back(endpoint.get());
  devices_.push_back(std::move(endpoint));
}

SwitchConfig Fabric::switch_config(DeviceId id) const {
  const Device& device = topology_[id];
  SwitchConfig config{.parameters = parameters_.nvswitch,
                      .groups = groups_,
                      .link_flit_ps = flit_time_ps(parameters_.link, full_format(parameters_.link)),
                      .device = id,
                      .endpoints = topology_.endpoint_count(),
                      .gangs = gangs_of(topology_, device),
                      .random = Random(scenario_.seed, device.name + ".arbiter")};
  if (device.kind == DeviceKind::PcieSwitch) {
    config.link_flit_ps = kFlitBytes * pcie_byte_time_ps(host_link(parameters_.pcie, topology_.gpu_count()));
    config.parameters.arbitration_interval = 0;
  }
  for (const PortId port : device.ports) config.is_trunk.push_back(topology_[port].kind == LinkKind::Trunk);
  return config;
}

void Fabric::add_link(PortId near, PortId far) {
  Lanes& towards_near = add_lanes_into(near);
  Lanes& towards_far = add_lanes_into(far);
  add_port(near, towards_near, towards_far);
  add_port(far, towards_far, towards_near);
}

void Fabric::add_pcie_link(PortId near, PortId far) {
  const bool to_host = topology_[topology_[near].device].kind == DeviceKind::Cpu;
  const auto make_port = [&](PortId id) {
    return std::make_unique<PciePort>(
        module_name(topology_[id].name).c_str(),
        to_host ? host_link(parameters_.pcie, topology_.gpu_count()) : parameters_.pcie,
        std::max(parameters_.gpu.latency, parameters_.nvswitch.latency), timed_port(id));
  };
  auto near_port = make_port(near);
  auto far_port = make_port(far);
  near_port->drive(*far_port);
  far_port->drive(*near_port);
  ports_[index(near)] = std::move(near_port);
  ports_[index(far)] = std::move(far_port);
}

Lanes& Fabric::add_lanes_into(PortId receiver) {
  const Port& port = topology_[receiver];
  LineCoding& coding = coding_of(port.kind);
  const auto carries =
      scenario_.fidelity == Fidelity::Bit ? Channel::Carries::Bits : Channel::Carries::Descriptors;
  const std::string name = port.name + ".rx";
  auto channel = std::make_unique<Channel>(coding, carries, faults_.channel(receiver, coding.link.ber),
                                           scenario_.seed, name);
  channels_[index(receiver)] = channel.get();
  return *lanes_.emplace_back(
      std::make_unique<Lanes>(module_name(name).c_str(), std::move(channel), timed_port(receiver)));
}

void Fabric::add_port(PortId id, Lanes& inbound, Lanes& outbound) {
  const Port& port = topology_[id];
  const bool on_switch = !is_endpoint(topology_[port.device].kind);
  const LinkConfig config{.link = coding_of(port.kind).link,
                          .cuts_through = on_switch,
                          .weights = on_switch ? vc_weights(parameters_.nvswitch) : VcWeights{},
                          .output_buffer_flits = on_switch ? parameters_.nvswitch.output_buffer_flits
                                                           : parameters_.gpu.output_buffer_flits,
                          .wire = wire_};
  if (std::ranges::binary_search(scenario_.rtl_ports, id)) {
    add_rtl_port(id, config, inbound, outbound);
  } else {
    auto link_port = std::make_unique<LinkPort>(module_name(port.name).c_str(), config, inbound);
    link_port->drive(outbound);
    if (is_nvlink(port.kind)) port_faults_.attend(id, link_port->end(), timed_port(id));
    ports_[index(id)] = std::move(link_port);
  }
  manager_.watch(id, managed_end(id));
  managed_end(id).watch_states(meters_[index(id)]);
}

void Fabric::add_rtl_port(PortId id, const LinkConfig& config, Lanes& inbound, Lanes& outbound) {
  const std::string& name = topology_[id].name;
  auto rtl_port =
      std::make_unique<RtlPort>(module_name(name).c_str(), config, inbound, verilated::link_layer(),
                                [this, &name](Time now, const std::string& what) {
                                  manager_.fail(now, "the RTL at " + name + " " + what);
                                });
  rtl_port->drive(outbound);
  ports_[index(id)] = std::move(rtl_port);
}

TimedPort& Fabric::timed_port(PortId port) {
  return devices_[index(topology_[port].device)]->timed_port(topology_[port].local);
}

ManagedEnd& Fabric::managed_end(PortId port) {
  auto* rtl_port = dynamic_cast<RtlPort*>(ports_[index(port)].get());
  return rtl_port != nullptr ? static_cast<ManagedEnd&>(*rtl_port) : link_end(port);
}

LineCoding& Fabric::coding_of(LinkKind kind) {
  const auto known = codings_.find(kind);
  return known != codings_.end() ? known->second
                                 : codings_.emplace(kind, link_parameters(parameters_, kind)).first->second;
}

}  // namespace nvlsim
