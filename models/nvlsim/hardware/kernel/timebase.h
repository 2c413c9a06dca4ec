// Runs the devices a window at a time.
//
// Nothing that a device's core does can reach its own ports, or another core, in less than a window. So in
// each window the links that have work run first, and the cores second. The result is the
// same for any window, and in whatever order the devices run.
#pragma once

#include <functional>
#include <systemc>
#include <vector>

#include "nvlsim/hardware/kernel/kernel.h"
#include "nvlsim/hardware/kernel/timed_port.h"

namespace nvlsim {

class Timebase {
 public:
  /// Nothing crosses a link in less than `step`. A window is one step or two.
  Timebase(Time step, Time window) : step_(step), window_(window) {}

  Time window() const { return window_; }
  /// Has the two ends of a link run together, which a window of two steps needs.
  static void pair(TimedPort& one, TimedPort& other);

  /// Nothing happens from this time on. It must be set at least a window ahead.
  Time stop = kNever;
  /// Called now and then with the start of the present window, for a progress bar.
  std::function<void(Time)> heartbeat;
  /// Called when all devices have done everything before `pause`, and nothing from then on. It must move
  /// `pause` on. Nothing wakes for it, so in a quiet fabric the call comes later.
  std::function<void()> on_pause;
  Time pause = kNever;

 private:
  friend class TimedDevice;

  struct Link {
    DevicePort* near;
    DevicePort* far;  // null for a port without a partner
    TimedPort* timed_near;
  };
  struct Turn {
    TimedDevice* device;
    std::size_t end_link;
  };

  /// False if `time` lies in some other window, for which the device has to set its own alarm.
  bool add_to_next_window(TimedDevice& device, Time time);
  void wake(TimedDevice& woken);
  [[gnu::noinline]] void pause_all(Time start);
  void add_to_window(TimedDevice& device, Time start);
  void run_turns(Time start, Time end);
  void run_link(const Link& link, Time start, Time end) const;
  void prefetch_links(std::size_t next) const;

  Time step_;
  Time window_;
  std::vector<TimedDevice*> devices_;
  std::uint64_t turns_taken_ = 0;

  // In a busy fabric nearly every device is due again in the very next window, and all share one event.
  Time next_window_ = 0;
  sc_core::sc_event next_window_begins_;
  std::vector<TimedDevice*> due_next_;

  // Of the present window. A link runs in the turn of whichever of its devices comes first.
  std::vector<Turn> turns_;
  std::vector<Link> links_;
};

}  // namespace nvlsim
