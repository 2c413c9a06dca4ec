#pragma once

#include "nvlsim/hardware/link/link_end.h"
#include "nvlsim/hardware/link/nvlink_port.h"

namespace nvlsim {

/// An NVLink port whose link layer is the model's. It has no process: its device steps it.
class LinkPort final : public NvLinkPort {
 public:
  LinkPort(const sc_core::sc_module_name& name, const LinkConfig& config, const RxConfig& rx,
           Schedulable& wakeup);

  LinkEnd& end() override { return end_; }

  Time next_due() override { return end_.next_due(); }
  void advance(Time end) override;
  void prefetch_wires() const override;
  void prefetch_queues() const override;
  void stomp(Vc vc) override { end_.stomp(vc); }
  PortStatus status(Time now) override;

 private:
  LinkEnd end_;
};

}  // namespace nvlsim
