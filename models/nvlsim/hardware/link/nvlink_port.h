#pragma once

#include <memory>

#include "nvlsim/hardware/kernel/device_port.h"
#include "nvlsim/hardware/kernel/port_tx.h"
#include "nvlsim/hardware/link/link_config.h"
#include "nvlsim/hardware/link/managed_end.h"
#include "nvlsim/hardware/phy/port_rx.h"

namespace nvlsim {

/// An NVLink port as a SystemC module, with its two halves. The link layer between them may be RTL.
class NvLinkPort : public sc_core::sc_module, public DevicePort {
 public:
  NvLinkPort(const sc_core::sc_module_name& name, const LinkConfig& config, const RxConfig& rx,
             Schedulable& wakeup)
      : sc_module(name),
        DevicePort(config.output_buffer_flits),
        tx_(std::make_unique<PortTx>("tx")),
        rx_(std::make_unique<PortRx>("rx", rx, wakeup)) {}

  WireOutput& output() final { return tx_->output; }
  WireInput& input() final { return rx_->input; }
  PortRx& rx() { return *rx_; }
  virtual ManagedEnd& end() = 0;

 protected:
  // They lie apart, which keeps what every window touches together.
  std::unique_ptr<PortTx> tx_;
  std::unique_ptr<PortRx> rx_;
};

}  // namespace nvlsim
