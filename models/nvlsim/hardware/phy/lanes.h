#pragma once

#include "nvlsim/hardware/kernel/wire_driver.h"
#include "nvlsim/hardware/phy/propagation.h"

namespace nvlsim {

/// One direction of a link as a SystemC module: it adds the way to each call's delay, and passes the call on.
/// Random noise is drawn at the receiver, as it also strikes while nothing is sent.
class Lanes final : public sc_core::sc_module, private WireTarget {
 public:
  Lanes(const sc_core::sc_module_name& name, const LinkParameters& link, const ChannelFaults& faults)
      : sc_module(name), propagation_(link, faults) {
    input.bind(*this);
  }

  void set_workload_start(Time start) { propagation_.set_workload_start(start); }

 private:
  void end_of_elaboration() override { driver_.look_up(output); }

  tlm::tlm_sync_enum nb_transport_fw(FrameBatch& batch, tlm::tlm_phase& /*phase*/,
                                     sc_core::sc_time& delay) override {
    if (batch.contents().frames.empty()) return tlm::TLM_COMPLETED;
    driver_.prefetch_target();
    delay = until(propagation_.carry(batch, after(delay)));
    driver_.send(batch, delay);
    return tlm::TLM_COMPLETED;
  }

  WireDriver driver_;
  Propagation propagation_;

 public:
  WireInput input{"input"};
  WireOutput output{"output"};
};

}  // namespace nvlsim
