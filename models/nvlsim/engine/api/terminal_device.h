#pragma once

#include <deque>

#include "nvlsim/hardware/kernel/device.h"
#include "nvlsim/hardware/link/nvlink_port.h"

namespace nvlsim {

/// A device with one port, whose core is the user's threads. They run at the kernel's time, and the port
/// ahead of it, so they wait for the times that the port has written into its queues.
class TerminalDevice final : public TimedDevice, private LinkMonitor {
 public:
  /// `latency` lies between the threads and the port, and is at least a window.
  TerminalDevice(const sc_core::sc_module_name& name, Timebase& timebase, const PortPlan& port, Time latency);

  NvLinkPort& port() { return static_cast<NvLinkPort&>(*ports_[0]); }

  void wait_until_up();
  void send(const Packet& packet);
  Packet receive();

 private:
  Time run_core(Time end) override;
  void on_change(const ManagedEnd& end, const StateChange& change) override;
  /// Or until the port has run again, if it does not know the time yet.
  void wait_until(Time time);
  void release(const Packet& packet, Time now);

  Time latency_;
  Time up_since_ = kNever;
  std::deque<Arrival> received_;
  sc_core::sc_event has_run_;
};

}  // namespace nvlsim
