#include "nvlsim/engine/fabric/fabric.h"

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/data/result/port_counters.h"
#include "nvlsim/engine/fabric/device_faults.h"
#include "nvlsim/hardware/rtl/rtl_port.h"
#include "nvlsim/hardware/traffic/load.h"

namespace nvlsim {
namespace {

/// Two steps, if the cores allow it: a link's state then has to be fetched half as often.
Time window_for(const Parameters& parameters, Fabric::Callers callers) {
  const Time step = parameters.window;
  const Time reach =
      std::min({parameters.nvswitch.latency, parameters.gpu.latency, parameters.fabric.control_latency});
  return callers == Fabric::Callers::None && 2 * step <= reach ? 2 * step : step;
}

}  // namespace

Fabric::Fabric(const sc_core::sc_module_name& name, const Scenario& scenario, Callers callers)
    : sc_module(name),
      scenario_(scenario),
      topology_(scenario.system.topology),
      parameters_(scenario.parameters()),
      timebase_(parameters_.window, window_for(parameters_, callers)),
      scoreboard_(topology_.endpoint_count()),
      faults_(scenario.faults, topology_, parameters_, scenario.seed,
              std::holds_alternative<Soak>(scenario.work) ? FaultSchedule::Heats::AllLinks
                                                          : FaultSchedule::Heats::NamedLinks),
      parts_(scenario, faults_,
             [this](PortId port, Time now, const std::string& what) {
               manager_.on_port_failure(port, "the RTL at " + topology_[port].name + " " + what, now);
             }),
      port_faults_(scenario, faults_),
      log_(topology_, parameters_, faults_),
      manager_("fabric_manager", timebase_, scenario, log_),
      lanes_(topology_.ports.size()),
      is_open_(lanes_.size()),
      meters_(lanes_.size()) {
  for (std::size_t id = 0; id < topology_.devices.size(); ++id) add_device(static_cast<DeviceId>(id));
  for (std::size_t id = 0; id < ports_.size(); ++id) add_wire(static_cast<PortId>(id));
  manager_.on_start(std::bind_front(&Fabric::on_start, this));
  timebase_.chore = [this] { scoreboard_.catch_up(); };
}

WireInput& Fabric::open_wire(PortId sender) {
  if (is_open_[index(sender)]) throw InputError("{} has a module spliced in already", topology_[sender].name);
  is_open_[index(sender)] = true;
  return lanes_[index(sender)]->input;
}

Result Fabric::result(Time start, Time end, Time now, const FlowCounts& flows) {
  scoreboard_.catch_up();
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
  const double flits = flits_of_load(parameters_, result.traffic.packets_delivered + flows.packets,
                                     scoreboard_.delivered_flits() + flows.flits);
  result.traffic.packets_delivered += flows.packets;
  result.traffic.accepted_load = capacity_flits > 0 ? flits / capacity_flits : 0;
  for (const ParameterRecord& record : scenario_.system.parameters.records()) {
    result.parameters.emplace_back(record.key, record.value);
  }
  for (const PortId id : scenario_.rtl_ports) {
    result.notes.push_back(fmt::format("{} ran as RTL, for {} clock cycles", topology_[id].name,
                                       static_cast<const RtlPort&>(*ports_[index(id)]).cycles()));
  }
  read_ports(now, result, flows.ports);
  return result;
}

PortStatus Fabric::status_of(PortId id, Time now) {
  const Port& port = topology_[id];
  PortStatus status = ports_[index(id)]->status(now);
  // Nothing waits for a job that has ended.
  const Time waited_until = std::min(now, manager_.end_time());
  status.open_stall.count_until(waited_until, status.counts);
  if (const auto* nvswitch = dynamic_cast<const NvSwitch*>(devices_[index(port.device)].get()))
    nvswitch->count_stalls(port.local, waited_until, status.counts);
  return status;
}

PortRecord Fabric::record_of(PortId id, const PortStatus& status) {
  const Port& port = topology_[id];
  const PortTraits traits{.link = port.kind == LinkKind::Pcie ? nullptr : &parts_.link_of(id),
                          .on_switch = topology_[port.device].kind == DeviceKind::NvSwitch,
                          .counters = parameters_.counters};
  return {port.name,
          topology_[port.peer].name,
          status.state,
          status.active_lanes,
          status.lane_rate_gbps,
          software_view(status.counts, traits),
          truth_view(status.counts, traits),
          std::nullopt,
          topology_.link_classes[port.link_class].wire};
}

void Fabric::read_ports(Time now, Result& result, std::span<const PortCounts> added) {
  const Time start = result.training_time;
  result.ports.reserve(std::ranges::count_if(topology_.ports, is_nvlink, &Port::kind));
  result.host_ports.reserve(ports_.size() - result.ports.capacity());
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
  if (topology_[id].kind != LinkKind::Pcie) return meters_[index(id)].facts(parts_.link_of(id), start, end);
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
  const char* name = device.name.c_str();
  if (is_endpoint(device.kind)) {
    const EndpointConfig config{
        .parameters = parameters_.gpu,
        .groups = parts_.groups(),
        .id = id,
        .endpoints = topology_.endpoint_count(),
        .invents_data = scenario_.carries_bits(),
        .random = Random(scenario_.seed, device.name + ".spray"),
        .observer = scoreboard_,
        .errors = manager_,
        .forwarding = topology_.forwards(id) ? std::optional(parts_.routing_config(id)) : std::nullopt};
    auto endpoint = std::make_unique<Endpoint>(name, timebase_, parts_.ports_of(id), config);
    endpoints_.push_back(endpoint.get());
    devices_.push_back(std::move(endpoint));
  } else {
    devices_.push_back(
        std::make_unique<NvSwitch>(name, timebase_, parts_.ports_of(id), parts_.switch_config(id)));
  }
  std::ranges::copy(devices_.back()->ports(), std::back_inserter(ports_));
  manager_.manage(*devices_.back());
}

void Fabric::add_wire(PortId sender) {
  const Port& port = topology_[sender];
  Timebase::pair(timed_port(sender), timed_port(port.peer));
  WireInput& receiver = ports_[index(port.peer)]->input();
  if (port.kind == LinkKind::Pcie) return ports_[index(sender)]->output().bind(receiver);

  // SystemC keeps the dot for its hierarchy.
  std::string name = "lanes_from_" + port.name;
  std::ranges::replace(name, '.', '_');
  lanes_[index(sender)] = parts_.make_lanes(name.c_str(), sender);
  lanes_[index(sender)]->output.bind(receiver);
  ManagedEnd& end = nvlink_port(sender)->end();
  if (is_nvlink(port.kind)) port_faults_.attach(sender, end, timed_port(sender));
  manager_.watch(sender, end);
  end.watch_states(meters_[index(sender)]);
}

void Fabric::before_end_of_elaboration() {
  for (std::size_t id = 0; id < ports_.size(); ++id) {
    if (lanes_[id] && !is_open_[id]) ports_[id]->output().bind(lanes_[id]->input);
  }
}

void Fabric::on_start(Time start) {
  for (std::size_t id = 0; id < ports_.size(); ++id) {
    if (!lanes_[id]) continue;
    lanes_[id]->set_workload_start(start);
    nvlink_port(static_cast<PortId>(id))->rx().set_workload_start(start);
  }
  port_faults_.start(start);
  post_device_faults(faults_, start, manager_);
}

TimedPort& Fabric::timed_port(PortId port) {
  return devices_[index(topology_[port].device)]->timed_port(topology_[port].local);
}

}  // namespace nvlsim
