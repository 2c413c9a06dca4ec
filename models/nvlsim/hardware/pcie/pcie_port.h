// The baseline: an error-free PCIe link. Each packet travels as TLPs with their overhead, and the link
// layer's ACKs and credit updates take their share of the other direction.
#pragma once

#include "nvlsim/hardware/kernel/device_port.h"
#include "nvlsim/hardware/kernel/port_tx.h"
#include "nvlsim/hardware/link/feedback.h"
#include "nvlsim/hardware/link/vc_scheduler.h"

namespace nvlsim {

/// A PCIe link has no lanes of its own in the model: the sender's delay covers the whole way.
class PcieRx final : public sc_core::sc_module, private WireTarget {
 public:
  PcieRx(const sc_core::sc_module_name& name, Schedulable& port) : sc_module(name), port_(port) {
    input.bind(*this);
  }

  WireInput input{"input"};
  TimedQueue<Frame> in_flight;

 private:
  tlm::tlm_sync_enum nb_transport_fw(FrameBatch& batch, tlm::tlm_phase& phase,
                                     sc_core::sc_time& delay) override;

  Schedulable& port_;
};

class PciePort final : public sc_core::sc_module, public DevicePort {
 public:
  /// `device_latency` is how long the slower of the two devices holds a packet's credits.
  PciePort(const sc_core::sc_module_name& name, const PcieParameters& pcie, Time device_latency,
           int longest_flits, Schedulable& wakeup);

  WireOutput& output() override { return tx_.output; }
  WireInput& input() override { return rx_.input; }

  Time next_due() override { return std::min(next_arrival(), next_transmit()); }
  void advance(Time end) override;
  /// A PCIe switch here stores whole packets, so it has none to take back.
  void stomp(Vc /*vc*/) override {}
  PortStatus status(Time now) override;

 private:
  Time next_arrival() const { return rx_.in_flight.next_time(); }
  Time next_transmit() const;
  void receive();
  void transmit(Time now);
  Frame& send(int bytes, Time now);

  PcieParameters pcie_;
  SlotClock byte_clock_;
  std::int64_t next_byte_ = 0;
  Time earliest_ = 0;
  unsigned blocked_vcs_ = 0;
  Stall stall_;
  CreditGate credits_;
  Feedback feedback_;
  VcScheduler scheduler_;
  PortCounts counts_{};
  PortTx tx_;
  PcieRx rx_;
};

}  // namespace nvlsim
