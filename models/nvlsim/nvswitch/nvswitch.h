#pragma once

#include <optional>

#include "nvlsim/link/device.h"
#include "nvlsim/nvswitch/crossbar.h"

namespace nvlsim {

/// A switch chip as a SystemC module: its ports, and a crossbar between them.
class NvSwitch final : public TimedDevice {
 public:
  NvSwitch(const sc_core::sc_module_name& name, Timebase& timebase, SwitchConfig config);

  /// Once every port is attached.
  void use_routes(const Routes& routes, Time now) override;
  const Crossbar& crossbar() const { return *crossbar_; }

 private:
  Time run_core(Time end) override;

  SwitchConfig config_;
  std::optional<Crossbar> crossbar_;
};

}  // namespace nvlsim
