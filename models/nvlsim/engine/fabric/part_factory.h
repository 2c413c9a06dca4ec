#pragma once

#include <functional>
#include <map>
#include <memory>

#include "nvlsim/data/faults/schedule.h"
#include "nvlsim/data/scenario/scenario.h"
#include "nvlsim/hardware/kernel/device.h"
#include "nvlsim/hardware/link/nvlink_port.h"
#include "nvlsim/hardware/nvswitch/switch_config.h"
#include "nvlsim/hardware/phy/lanes.h"

namespace nvlsim {

/// Makes the ports and lanes of a system, for a whole fabric or for a part that a user takes out.
class PartFactory {
 public:
  /// Told if an RTL port breaks a rule.
  using RtlFailure = std::function<void(PortId port, Time now, const std::string& what)>;

  /// The first two outlive the factory, which outlives its parts.
  PartFactory(const Scenario& scenario, const FaultSchedule& faults, RtlFailure on_rtl_failure = {});

  const LinkParameters& link_of(PortId port) { return coding_of(port).link; }
  const MulticastGroups& groups() const { return groups_; }

  PortPlan ports_of(DeviceId device);
  std::unique_ptr<DevicePort> make_port(PortId id, Schedulable& wakeup);
  /// Those that lead away from `sender`.
  std::unique_ptr<Lanes> make_lanes(const char* name, PortId sender);
  SwitchConfig switch_config(DeviceId id) const;
  RoutingConfig routing_config(DeviceId id) const;

 private:
  std::unique_ptr<DevicePort> make_pcie_port(const char* name, PortId id, Schedulable& wakeup) const;
  const LineCoding& coding_of(PortId port);

  const Scenario& scenario_;
  const Topology& topology_;
  const Parameters& parameters_;
  const FaultSchedule& faults_;
  RtlFailure on_rtl_failure_;
  MulticastGroups groups_;
  std::vector<int> heights_;
  std::map<int, LineCoding> codings_;  // by link class
};

}  // namespace nvlsim
