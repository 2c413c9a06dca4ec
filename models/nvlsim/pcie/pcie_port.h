// The baseline: an error-free PCIe link. Each packet travels as TLPs with their overhead, and the link
// layer's ACKs and credit updates take their share of the other direction.
#pragma once

#include "nvlsim/core/ring.h"
#include "nvlsim/link/device_port.h"
#include "nvlsim/link/feedback.h"
#include "nvlsim/link/vc_scheduler.h"
#include "nvlsim/phy/lanes.h"

namespace nvlsim {

class PciePort final : public sc_core::sc_module, public DevicePort, private WireTarget<Frame> {
 public:
  /// `device_latency` is how long the slower of the two devices holds a packet's credits.
  PciePort(const sc_core::sc_module_name& name, const PcieParameters& pcie, Time device_latency,
           Sleeper& sleeper);

  void drive(PciePort& far_end) { output_.socket.bind(far_end.input_); }

  Time next_due() override { return std::min(next_arrival(), next_transmit()); }
  void advance(Time end) override;
  /// A PCIe switch here stores whole packets, so it has none to take back.
  void stomp(Vc /*vc*/) override {}
  PortStatus status(Time now) override;

 private:
  void b_transport(std::vector<Frame>& batch, sc_core::sc_time& delay) override;

  Time next_arrival() const { return in_flight_.empty() ? kNever : in_flight_.front().time; }
  Time next_transmit() const;
  void receive();
  void transmit(Time now);
  Frame& send(int bytes, Time now);

  PcieParameters pcie_;
  Sleeper& sleeper_;
  SlotClock byte_clock_;
  std::int64_t next_byte_ = 0;
  Time earliest_ = 0;
  unsigned blocked_vcs_ = 0;
  Stall stall_;
  CreditGate credits_;
  Feedback feedback_;
  VcScheduler scheduler_;
  PortCounts counts_{};
  Ring<Frame> in_flight_;
  std::vector<Frame> wire_;
  WireInitiator<Frame> output_{"output"};
  WireTarget<Frame>::Socket input_{"input"};
};

}  // namespace nvlsim
