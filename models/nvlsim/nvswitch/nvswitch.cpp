#include "nvlsim/nvswitch/nvswitch.h"

namespace nvlsim {

NvSwitch::NvSwitch(const sc_core::sc_module_name& name, Timebase& timebase, SwitchConfig config)
    : TimedDevice(name, timebase), config_(std::move(config)) {}

void NvSwitch::use_routes(const Routes& routes, Time /*now*/) {
  if (!crossbar_) crossbar_.emplace(config_, ports_);
  crossbar_->use_routes(routes);
}

Time NvSwitch::run_core(Time end) {
  const Time start = booked_;
  while (next_task() < end) {
    crossbar_->run(start, next_task(), stirred_ports_);
    run_next_task();
  }
  return std::min(crossbar_->run(start, end, stirred_ports_), next_task());
}

}  // namespace nvlsim
