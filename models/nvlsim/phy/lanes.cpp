#include "nvlsim/phy/lanes.h"

namespace nvlsim {

Lanes::Lanes(const sc_core::sc_module_name& name, std::unique_ptr<Channel> channel, Sleeper& receiver)
    : sc_module(name), channel_(std::move(channel)), receiver_(receiver) {
  input.bind(*this);
}

void Lanes::set_workload_start(Time start) {
  channel_->set_workload_start(start);
  receiver_.expect(channel_->lock_loss_due());
}

void Lanes::b_transport(std::vector<Frame>& batch, sc_core::sc_time& /*delay*/) {
  Channel& channel = *channel_;
  for (const Frame& frame : batch) channel.send(frame);
  alert_receiver();
}

}  // namespace nvlsim
