// The flow level's place in the fabric. The real ports train, lose lanes, recover and count their errors as
// they would at any level, but carry no frames; this device hears of their states and moves the bytes.
#pragma once

#include "nvlsim/engine/flow/flow_transport.h"
#include "nvlsim/hardware/kernel/device.h"
#include "nvlsim/hardware/link/link_end.h"

namespace nvlsim {

class FlowDevice final : public TimedDevice, private RealPorts {
 public:
  FlowDevice(const sc_core::sc_module_name& name, Timebase& timebase, const Scenario& scenario,
             const FaultSchedule& schedule, JobControl& control, ErrorListener& errors);

  /// Each port that is not PCIe, before the simulation starts.
  void watch(PortId port, LinkEnd& end, Schedulable& wakeup);
  /// Once the client has set its first alarms.
  void start(Time start);
  void use_routes(const Routes& routes, Time now) override { transport_.use_routes(routes, now); }

  FlowTransport& transport() { return transport_; }

 private:
  struct Watch final : LinkMonitor {
    void on_change(const ManagedEnd& changed, const StateChange& change) override;

    FlowDevice* owner;
    PortId port;
    LinkEnd* end;
    Schedulable* wakeup;
  };

  Time run_core(Time end) override;
  void start_recovery(PortId port, bool fruitless, Time now) override;
  Count failures(PortId port, Time now) override;
  void warm(PortId port, const HeatReading& reading, Time now) override;

  Time latency_;                // between a port and the packetizer, which is what this device stands for
  std::vector<Watch> watches_;  // by port
  FlowTransport transport_;
};

}  // namespace nvlsim
