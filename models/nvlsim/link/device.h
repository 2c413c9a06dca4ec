// The only kind of SystemC process in the fabric.
//
// Nothing that one device does can reach another, or its own ports, in less than a window. So a device wakes
// once for each window in which it has work, runs its ports and then its core through the whole window, and
// the result is the same for any window and in whatever order the kernel wakes the devices.
#pragma once

#include <functional>
#include <queue>
#include <systemc>
#include <tuple>
#include <vector>

#include "nvlsim/link/device_port.h"
#include "nvlsim/phy/sleeper.h"
#include "nvlsim/topology/routes.h"

namespace nvlsim {

class TimedDevice;

/// What all devices share.
struct Timebase {
  Time window;
  /// Nothing happens from this time on. It must be set at least a window ahead.
  Time stop = kNever;
  /// Called now and then with the start of the present window, for a progress bar.
  std::function<void(Time)> heartbeat;
  std::uint32_t wake_ups = 0;

  /// Called when all devices have done everything before `pause`, and nothing from then on. It must move
  /// `pause` on. Nothing wakes for it, so in a quiet fabric the call comes later.
  std::function<void()> on_pause;
  Time pause = kNever;
  std::vector<TimedDevice*> devices;

  // In a busy fabric nearly every device is due again in the very next window. The first to say so sets its
  // alarm, and wakes the others.
  Time next_window = 0;
  std::vector<TimedDevice*> due_next;
  std::vector<TimedDevice*> due_now;
  std::vector<const DevicePort*> ports_in_line;  // of `due_now`; the next to advance comes last
};

Time kernel_time();

class TimedDevice : public sc_core::sc_module, public Sleeper {
 public:
  using Task = std::function<void(Time now)>;

  TimedDevice(const sc_core::sc_module_name& name, Timebase& timebase);

  /// In the order of LocalPort.
  virtual void attach(DevicePort& port) { ports_.push_back(&port); }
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

  Time next_task() const { return tasks_.empty() ? kNever : tasks_.top().time; }
  void run_next_task();

  std::vector<DevicePort*> ports_;

 private:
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
  void wake();
  [[gnu::noinline]] void pause_all();
  void run_window();
  void prefetch_ports();
  void book(Time time) override;

  Timebase& timebase_;
  sc_core::sc_event alarm_;
  std::priority_queue<Posted, std::vector<Posted>, std::greater<>> tasks_;
  std::uint64_t posted_ = 0;
};

}  // namespace nvlsim
