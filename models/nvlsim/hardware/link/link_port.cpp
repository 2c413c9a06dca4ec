#include "nvlsim/hardware/link/link_port.h"

namespace nvlsim {

LinkPort::LinkPort(const sc_core::sc_module_name& name, const LinkConfig& config, const RxConfig& rx,
                   Schedulable& wakeup)
    : NvLinkPort(name, config, rx, wakeup),
      end_(config, buffers, rx_->channel(), PortTx::shared_batch().contents().frames) {}

void LinkPort::prefetch_wires() const {
  end_.prefetch_state();
  tx_->prefetch_state();
}

void LinkPort::prefetch_queues() const {
  buffers.prefetch_for_port();
  end_.prefetch_queues();
  tx_->prefetch_target();
}

void LinkPort::advance(Time end) {
  FrameBatch& batch = PortTx::shared_batch();
  end_.send_on(batch.contents().frames);
  end_.advance(end);
  tx_->flush(batch);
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
