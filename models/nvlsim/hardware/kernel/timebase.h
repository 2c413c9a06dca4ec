// Runs the devices a window at a time.
//
// Nothing that a device's core does can reach its own ports, or another core, in less than a window. So in
// each window a core runs after its links, and messages are delivered after all cores. The result is the same
// for any window, in whatever order the devices run, and on any number of threads.
#pragma once

#include <functional>
#include <memory>
#include <systemc>
#include <vector>

#include "nvlsim/hardware/kernel/crew.h"
#include "nvlsim/hardware/kernel/kernel.h"
#include "nvlsim/hardware/kernel/timed_port.h"

namespace nvlsim {

class Timebase {
 public:
  /// Nothing crosses a link in less than `step`. A window is one step or two.
  Timebase(Time step, Time window) : step_(step), window_(window) {}

  Time window() const { return window_; }
  /// Has the two ends of a link run together, which a window of two steps needs, and so do threads.
  static void pair(TimedPort& one, TimedPort& other);

  /// A window is shared among as many of them as its links keep busy. They start when one first is.
  void use_threads(int most);
  int most_threads() const { return most_threads_; }
  /// Before a fork, which copies no thread but its caller.
  void end_threads() { crew_.reset(); }

  /// Nothing happens from this time on. It must be set at least a window ahead.
  Time stop = kNever;
  /// Called in each window, on any thread and while devices run, for work on what their messages have left.
  std::function<void()> chore;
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
  /// A link runs in the turn of whichever of its devices comes first.
  struct Turn {
    TimedDevice* device;
    std::uint32_t first_link;
    std::uint32_t end_link;
  };

  /// False if `time` lies in some other window, for which the device has to set its own alarm.
  bool add_to_next_window(TimedDevice& device, Time time);
  void on_alarm(TimedDevice& device);
  void run_window();
  [[gnu::noinline]] void pause_all(Time start);
  void mark_due_links(TimedDevice& device, Time start) const;
  void plan_turn(TimedDevice& device, Time start);
  void run_in_turn(Time start, Time end);
  void run_on_threads(Time start, Time end, int threads);
  void deal_out_cores(int threads);
  void run_links(std::size_t first, std::size_t last, std::size_t own_until, Time start, Time end) const;
  void run_link(const Link& link, Time start, Time end) const;
  void prefetch_links(std::size_t next) const;

  Time step_;
  Time window_;
  std::vector<TimedDevice*> devices_;
  std::uint64_t turns_since_heartbeat_ = 0;
  int most_threads_ = 1;
  std::unique_ptr<Crew> crew_;

  // In a busy fabric nearly every device is due again in the very next window, and all share one event.
  Time next_window_ = 0;
  sc_core::sc_event next_window_begins_;
  std::vector<TimedDevice*> due_next_;
  sc_core::sc_event alarms_have_rung_;

  // Of the present window:
  std::vector<TimedDevice*> due_;
  std::vector<Turn> turns_;
  std::vector<Link> links_;
  bool runs_backwards_ = false;
  std::vector<TimedDevice*> cores_;  // for the threads; null stands for the chore
};

}  // namespace nvlsim
