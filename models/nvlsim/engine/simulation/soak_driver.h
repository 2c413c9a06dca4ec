#pragma once

#include "nvlsim/engine/flow/flow_device.h"
#include "nvlsim/engine/flow/fluid_transport.h"

namespace nvlsim {

/// Keeps every NVLink full at the flow level, for a burn-in.
class SoakDriver final : public Driver {
 public:
  SoakDriver(const Scenario& scenario, FlowDevice& flows, FluidTransport& transport, JobControl& control)
      : duration_(std::get<Soak>(scenario.work).duration),
        system_(scenario.system),
        flows_(flows),
        transport_(transport),
        control_(control) {}

  void start(Time time, const Routes& /*routes*/) override {
    start_ = time;
    flows_.post(time, 0, [this](Time now) { transport_.saturate(true, now); });
    flows_.post(time + duration_, 0, [this](Time now) {
      transport_.saturate(false, now);
      control_.finish(now);
    });
  }

  double progress(Time now) const override { return in_units(now - start_, duration_); }

  /// A packet goes only as far as the other end of its link.
  void report(Time /*end*/, Result& result) const override {
    double flits = 0;
    for (const PortRecord& port : result.ports) {
      result.traffic.packets_delivered += port.truth.values.packets_rx;
      flits += static_cast<double>(port.truth.values.raw_rx_bytes) / kFlitBytes;
    }
    double room_flits = 0;
    for (const Port& port : system_.topology.ports) {
      const LinkParameters& link = system_.link(port.peer);
      if (is_nvlink(port.kind))
        room_flits += static_cast<double>(result.sim_time) / flit_time_ps(link, full_format(link));
    }
    result.traffic.accepted_load = room_flits > 0 ? flits / room_flits : 0;
  }

 private:
  Time duration_;
  const System& system_;
  FlowDevice& flows_;
  FluidTransport& transport_;
  JobControl& control_;
  Time start_ = 0;
};

}  // namespace nvlsim
