#pragma once

#include "nvlsim/hardware/kernel/device.h"
#include "nvlsim/hardware/nvswitch/crossbar.h"

namespace nvlsim {

/// A switch chip as a SystemC module: its ports, and a crossbar and a SHARP unit between them.
class NvSwitch final : public TimedDevice {
 public:
  NvSwitch(const sc_core::sc_module_name& name, Timebase& timebase, const PortPlan& ports,
           const SwitchConfig& config);

  void use_routes(const Routes& routes, Time now) override;
  const Crossbar& crossbar() const { return crossbar_; }

 private:
  Time run_core(Time end) override;

  OutputBuffers outputs_;
  SharpUnit sharp_;
  Crossbar crossbar_;
};

}  // namespace nvlsim
