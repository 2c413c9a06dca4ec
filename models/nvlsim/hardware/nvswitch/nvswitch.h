#pragma once

#include <memory>

#include "nvlsim/hardware/kernel/device.h"
#include "nvlsim/hardware/nvswitch/switch_config.h"

namespace nvlsim {

/// A switch chip as a SystemC module: its ports, and a crossbar and a SHARP unit between them.
class NvSwitch final : public TimedDevice {
 public:
  NvSwitch(const sc_core::sc_module_name& name, Timebase& timebase, const PortPlan& ports,
           const SwitchConfig& config);
  ~NvSwitch() override;

  void use_routes(const Routes& routes, Time now) override;
  /// Adds the input's waits for a grant, up to `now`.
  void count_stalls(int input, Time now, PortCounts& counts) const;

 private:
  class Core;
  template <class Mask>
  class CoreOf;

  Time run_core(Time end) override;

  std::unique_ptr<Core> core_;
};

}  // namespace nvlsim
