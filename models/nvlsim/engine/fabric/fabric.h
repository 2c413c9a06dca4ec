// A system as SystemC modules: every device, port and lane, wired up and ready to train.
#pragma once

#include <memory>

#include "nvlsim/engine/fabric/fabric_manager.h"
#include "nvlsim/engine/fabric/part_factory.h"
#include "nvlsim/engine/fabric/port_faults.h"
#include "nvlsim/engine/fabric/wire_meter.h"
#include "nvlsim/hardware/gpu/endpoint.h"
#include "nvlsim/hardware/link/link_port.h"
#include "nvlsim/hardware/nvswitch/nvswitch.h"
#include "nvlsim/hardware/traffic/scoreboard.h"

namespace nvlsim {

class Fabric final : public sc_core::sc_module {
 public:
  /// Other SystemC processes may hand work to a device as little as sim.window ahead.
  enum class Callers : std::uint8_t { None, OtherProcesses };

  /// `scenario` outlives the fabric; its work is not started here.
  Fabric(const sc_core::sc_module_name& name, const Scenario& scenario, Callers callers = Callers::None);

  Timebase& timebase() { return timebase_; }
  FabricManager& manager() { return manager_; }
  FaultSchedule& faults() { return faults_; }
  const EventLog& log() const { return log_; }
  Scoreboard& scoreboard() {
    scoreboard_.catch_up();
    return scoreboard_;
  }
  const std::vector<Endpoint*>& endpoints() { return endpoints_; }
  TimedPort& timed_port(PortId port);
  /// Null for a PCIe port.
  NvLinkPort* nvlink_port(PortId port) { return dynamic_cast<NvLinkPort*>(ports_[index(port)]); }
  /// Of an NVLink port that is not RTL.
  LinkEnd& link_end(PortId port) { return static_cast<LinkPort&>(*ports_[index(port)]).end(); }
  /// Before the simulation starts: leaves the NVLink port's output unbound, and returns where it would lead.
  WireInput& open_wire(PortId sender);

  PortStatus status_of(PortId id, Time now);
  /// With the counts that exist on the port, and those that software can read.
  PortRecord record_of(PortId id, const PortStatus& status);

  /// What the flow level has moved without frames.
  struct FlowCounts {
    Count packets = 0;
    Count flits = 0;
    std::span<const PortCounts> ports;
  };
  /// All that the fabric knows of a workload that ran from `start` to `end`, with the ports as they are
  /// `now`.
  Result result(Time start, Time end, Time now, const FlowCounts& flows);

 private:
  void read_ports(Time now, Result& result, std::span<const PortCounts> added);
  WireFacts wire_facts(PortId id, const PortStatus& status, Time start, Time end);
  void add_device(DeviceId id);
  void add_wire(PortId sender);
  void before_end_of_elaboration() override;
  void on_start(Time start);

  const Scenario& scenario_;
  const Topology& topology_;
  const Parameters& parameters_;
  Timebase timebase_;
  Scoreboard scoreboard_;
  FaultSchedule faults_;
  PartFactory parts_;
  PortFaults port_faults_;
  EventLog log_;
  FabricManager manager_;
  std::vector<std::unique_ptr<TimedDevice>> devices_;
  std::vector<Endpoint*> endpoints_;
  // By port:
  std::vector<DevicePort*> ports_;
  std::vector<std::unique_ptr<Lanes>> lanes_;  // that lead away; none for PCIe
  std::vector<bool> is_open_;
  std::vector<WireMeter> meters_;
};

}  // namespace nvlsim
