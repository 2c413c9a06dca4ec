#include "nvlsim/hardware/nvswitch/nvswitch.h"

namespace nvlsim {

NvSwitch::NvSwitch(const sc_core::sc_module_name& name, Timebase& timebase, const PortPlan& ports,
                   const SwitchConfig& config)
    : TimedDevice(name, timebase, ports),
      outputs_(ports_, config.longest_packet_flits),
      sharp_("sharp", config, ports_, outputs_),
      crossbar_("crossbar", config, ports_, outputs_, sharp_) {}

void NvSwitch::use_routes(const Routes& routes, Time /*now*/) {
  crossbar_.use_routes(routes);
  sharp_.use_routes(routes);
}

Time NvSwitch::run_core(Time end) {
  const Time start = wakeup_time_;
  while (next_task() < end) {
    crossbar_.run(start, next_task(), active_ports_);
    run_next_task();
  }
  return std::min(crossbar_.run(start, end, active_ports_), next_task());
}

}  // namespace nvlsim
