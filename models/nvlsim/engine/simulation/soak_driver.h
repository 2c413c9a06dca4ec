#pragma once

#include "nvlsim/engine/flow/flow_device.h"

namespace nvlsim {

/// Keeps every NVLink full at the flow level, for a burn-in.
class SoakDriver final : public Driver {
 public:
  SoakDriver(const Scenario& scenario, FlowDevice& flows, JobControl& control)
      : duration_(std::get<Soak>(scenario.work).duration),
        link_(scenario.parameters().link),
        flows_(flows),
        control_(control) {}

  void start(Time time) override {
    start_ = time;
    flows_.post(time, 0, [this](Time now) { flows_.transport().saturate(true, now); });
    flows_.post(time + duration_, 0, [this](Time now) {
      flows_.transport().saturate(false, now);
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
    const double wire_ps = static_cast<double>(result.ports.size()) * static_cast<double>(result.sim_time);
    result.traffic.accepted_load =
        wire_ps > 0 ? flits * flit_time_ps(link_, full_format(link_)) / wire_ps : 0;
  }

 private:
  Time duration_;
  const LinkParameters& link_;
  FlowDevice& flows_;
  JobControl& control_;
  Time start_ = 0;
};

}  // namespace nvlsim
