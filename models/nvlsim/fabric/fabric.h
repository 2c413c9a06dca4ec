// A system as SystemC modules: every device, port and lane, wired up and ready to train.
#pragma once

#include <map>
#include <memory>

#include "nvlsim/fabric/fabric_manager.h"
#include "nvlsim/fabric/port_faults.h"
#include "nvlsim/fabric/wire_meter.h"
#include "nvlsim/gpu/endpoint.h"
#include "nvlsim/link/link_port.h"
#include "nvlsim/nvswitch/nvswitch.h"
#include "nvlsim/traffic/scoreboard.h"

namespace nvlsim {

class Fabric {
 public:
  /// Other SystemC processes may hand work to a device as little as sim.window ahead.
  enum class Callers : std::uint8_t { None, OtherProcesses };

  /// `scenario` outlives the fabric; its work is not started here.
  explicit Fabric(const Scenario& scenario, Callers callers = Callers::None);

  Timebase& timebase() { return timebase_; }
  FabricManager& manager() { return manager_; }
  const FaultSchedule& faults() const { return faults_; }
  Scoreboard& scoreboard() { return scoreboard_; }
  const std::vector<Endpoint*>& endpoints() { return endpoints_; }
  TimedPort& timed_port(PortId port);
  /// Of an NVLink port.
  ManagedEnd& managed_end(PortId port);
  /// Of one that is not RTL.
  LinkEnd& link_end(PortId port) { return static_cast<LinkPort&>(*ports_[index(port)]).end(); }
  /// Null for a PCIe port.
  Channel* channel_into(PortId port) { return channels_[index(port)]; }

  PortStatus status_of(PortId id, Time now);
  /// With the counts that exist on the port, and those that software can read.
  PortRecord record_of(PortId id, const PortStatus& status);

  /// What the flow level has moved without frames.
  struct Unseen {
    Count packets = 0;
    Count flits = 0;
    std::span<const PortCounts> ports;
  };
  /// All that the fabric knows of a workload that ran from `start` to `end`, with the ports as they are
  /// `now`.
  Result result(Time start, Time end, Time now, const Unseen& unseen);

 private:
  void read_ports(Time now, Result& result, std::span<const PortCounts> added);
  WireFacts wire_facts(PortId id, const PortStatus& status, Time start, Time end);
  void add_device(DeviceId id);
  SwitchConfig switch_config(DeviceId id) const;
  void add_link(PortId near, PortId far);
  void add_pcie_link(PortId near, PortId far);
  Lanes& add_lanes_into(PortId receiver);
  void add_port(PortId id, Lanes& inbound, Lanes& outbound);
  void add_rtl_port(PortId id, const LinkConfig& config, Lanes& inbound, Lanes& outbound);
  LineCoding& coding_of(LinkKind kind);

  const Scenario& scenario_;
  const Topology& topology_;
  const Parameters& parameters_;
  MulticastGroups groups_;
  Timebase timebase_;
  Scoreboard scoreboard_;
  FaultSchedule faults_;
  PortFaults port_faults_;
  FabricManager manager_;
  std::map<LinkKind, LineCoding> codings_;
  std::vector<Frame> wire_;
  std::vector<std::unique_ptr<TimedDevice>> devices_;
  std::vector<Endpoint*> endpoints_;
  std::vector<std::unique_ptr<Lanes>> lanes_;
  // By port:
  std::vector<std::unique_ptr<DevicePort>> ports_;
  std::vector<Channel*> channels_;
  std::vector<WireMeter> meters_;
};

}  // namespace nvlsim
