#pragma once

#include "nvlsim/link/device_port.h"
#include "nvlsim/link/link_end.h"
#include "nvlsim/phy/lanes.h"

namespace nvlsim {

/// An NVLink port as a SystemC module. It has no process: its device steps it.
class LinkPort final : public sc_core::sc_module, public DevicePort {
 public:
  LinkPort(const sc_core::sc_module_name& name, const LinkConfig& config, Lanes& inbound);

  void drive(Lanes& outbound) { output_.socket.bind(outbound.input); }
  LinkEnd& end() { return end_; }

  Time next_due() override { return end_.next_due(); }
  void advance(Time end) override;
  void stomp(Vc vc) override { end_.stomp(vc); }
  PortStatus status(Time now) override;

 private:
  LinkEnd end_;
  WireInitiator<Frame> output_{"output"};
};

}  // namespace nvlsim
