// The flow and sampled levels' place in the fabric. The real ports train, lose lanes, recover and count their
// errors as they would at any level, but carry no frames; this device hears of their states and moves the
// bytes.
#pragma once

#include "nvlsim/engine/flow/fluid_model.h"
#include "nvlsim/hardware/kernel/device.h"
#include "nvlsim/hardware/link/link_end.h"

namespace nvlsim {

class FlowDevice final : public TimedDevice, private RealPorts {
 public:
  using ModelFactory = std::function<std::unique_ptr<FluidModel>(RealPorts& ports)>;

  FlowDevice(const sc_core::sc_module_name& name, Timebase& timebase, const Scenario& scenario,
             const ModelFactory& make_model);

  /// Each port that is not PCIe, before the simulation starts.
  void watch(PortId port, LinkEnd& end, Schedulable& wakeup);
  /// Once the client has set its first alarms.
  void start(Time start);
  void use_routes(const Routes& routes, Time now) override { model_->use_routes(routes, now); }

  /// It pauses the kernel when its model awaits a measurement, and then needs one of these two.
  void resume() { schedule_wakeup(paused_at_); }
  void retire() { is_retired_ = true; }

  FluidModel& model() { return *model_; }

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
  PortCounts counts(PortId port, Time now) override;
  void replace_lanes(PortId port, std::vector<LanePeriod> periods, Time now) override;
  void carry_flows(PortId port, bool carries, Time now) override;
  void warm(PortId port, const HeatReading& reading, Time now) override;
  /// Has the port run `action` once the news has reached it.
  template <class Action>
  void tell(PortId port, LinkEnd::Source source, Time now, Action action);

  Time latency_;                // between a port and the packetizer, which is what this device stands for
  std::vector<Watch> watches_;  // by port
  std::unique_ptr<FluidModel> model_;
  Time paused_at_ = kNever;
  bool is_retired_ = false;
};

}  // namespace nvlsim
