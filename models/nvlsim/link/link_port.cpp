#include "nvlsim/link/link_port.h"

namespace nvlsim {

LinkPort::LinkPort(const sc_core::sc_module_name& name, const LinkConfig& config, Lanes& inbound)
    : sc_module(name), DevicePort(config.output_buffer_flits), end_(config, buffers, inbound.channel()) {}

void LinkPort::drive(Lanes& outbound) {
  output_.socket.bind(outbound.input);
  outbound_ = &outbound;
  outbound_channel_ = &outbound.channel();
  end_.access_directly(outbound.channel());
}

void LinkPort::prefetch_wires() const {
  end_.prefetch_state();
  outbound_channel_->prefetch_state();
  outbound_->prefetch();
  output_.prefetch();
}

void LinkPort::prefetch_queues() const {
  buffers.prefetch_for_port();
  end_.prefetch_queues();
  outbound_channel_->prefetch_to_send();
}

void LinkPort::advance(Time end) {
  end_.advance(end);
  output_.flush(end_.wire());
  outbound_->alert_receiver();
}

PortStatus LinkPort::status(Time now) {
  const LinkParameters& link = end_.parameters();
  const bool up = kCarriesTraffic.has(end_.state());
  return {.state = std::string(name_of(end_.state(), link.training.states)),
          .active_lanes = up ? end_.format().width() : 0,
          .lane_rate_gbps = up ? lane_rate_gbps(link, end_.format()) : 0,
          .counts = end_.counts(now),
          .open_stall = end_.transmitter().stall()};
}

}  // namespace nvlsim
