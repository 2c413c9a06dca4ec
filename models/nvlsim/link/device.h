// The only kind of SystemC process in the fabric. It wakes once for each window in which it has work.
#pragma once

#include <array>
#include <functional>
#include <systemc>
#include <tuple>
#include <vector>

#include "nvlsim/link/port_mask.h"
#include "nvlsim/link/timebase.h"
#include "nvlsim/topology/routes.h"

namespace nvlsim {

class TimedDevice : public sc_core::sc_module, public Sleeper {
 public:
  using Task = std::function<void(Time now)>;

  TimedDevice(const sc_core::sc_module_name& name, Timebase& timebase);

  /// In the order of LocalPort.
  virtual void attach(DevicePort& port, TimedPort& far_end);
  /// Even before it is attached.
  TimedPort& timed_port(LocalPort port) { return timed_ports_[port]; }
  /// `routes` outlives its use.
  virtual void use_routes(const Routes& /*routes*/, Time /*now*/) {}

  /// Runs `task` in this device's core. Another device must post at least a window ahead. Tasks for the same
  /// time run in the order of `sender`.
  void post(Time time, std::uint32_t sender, Task task);

 protected:
  /// Does everything that is due before `end`, posted tasks included, and returns when there is more.
  virtual Time run_core(Time end);

  /// The device is next in line to run.
  virtual void prefetch_core() const {}

  Time next_task() const { return tasks_.empty() ? kNever : tasks_.front().time; }
  void run_next_task();

  std::vector<DevicePort*> ports_;
  /// Those that have run since the core's last turn. No other has a new arrival.
  PortMask stirred_ports_;

 private:
  friend class Timebase;

  struct Posted {
    Time time;
    std::uint32_t sender;
    std::uint64_t serial;
    Task task;

    bool operator>(const Posted& other) const {
      return std::tie(time, sender, serial) > std::tie(other.time, other.sender, other.serial);
    }
  };

  SC_HAS_PROCESS(TimedDevice);
  void wake() { timebase_.wake(*this); }
  void prefetch_buffers() const;
  void take_turn(Time end);
  void book(Time time) override;

  bool is_lined_up_ = false;
  Timebase& timebase_;
  sc_core::sc_event alarm_;
  std::vector<Posted> tasks_;  // a heap
  std::uint64_t posted_ = 0;
  std::array<TimedPort, kMaxSwitchPorts> timed_ports_;
};

}  // namespace nvlsim
