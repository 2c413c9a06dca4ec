#pragma once

#include "nvlsim/link/device_port.h"
#include "nvlsim/link/link_end.h"
#include "nvlsim/phy/lanes.h"

namespace nvlsim {

/// An NVLink port as a SystemC module. It has no process: its device steps it.
class LinkPort final : public sc_core::sc_module, public DevicePort {
 public:
  LinkPort(const sc_core::sc_module_name& name, const LinkConfig& config, Lanes& inbound);

  void drive(Lanes& outbound);
  LinkEnd& end() { return end_; }

  Time next_due() override { return end_.next_due(); }
  void advance(Time end) override;
  void prefetch_wires() const override;
  void prefetch_queues() const override;
  void stomp(Vc vc) override { end_.stomp(vc); }
  PortStatus status(Time now) override;

 private:
  const Lanes* outbound_ = nullptr;
  const Channel* outbound_channel_ = nullptr;
  LinkEnd end_;
  WireInitiator<Frame> output_{"output"};
};

}  // namespace nvlsim
