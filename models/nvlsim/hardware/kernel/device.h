// A part of the fabric with a time of its own. It wakes once for each window in which it has work.
//
// Devices share no state, and may run at once. One reaches another by its ports' sockets, by post(), or by a
// message.
#pragma once

#include <functional>
#include <memory>
#include <systemc>
#include <tuple>
#include <vector>

#include "nvlsim/base/topology/routes.h"
#include "nvlsim/hardware/kernel/timebase.h"
#include "nvlsim/port_mask.h"

namespace nvlsim {

static_assert(PortMask::kPorts == kMaxSwitchPorts);

/// A device builds its own ports, so that they nest in it.
struct PortPlan {
  int count = 0;
  std::function<std::unique_ptr<DevicePort>(LocalPort port, Schedulable& wakeup)> make;
};

/// What a device has noted in a window for somebody outside it, such as the scoreboard.
class MessageQueue {
 public:
  virtual ~MessageQueue() = default;
  /// Called after each window in which the device has run, while no device runs.
  virtual void deliver() = 0;
};

class TimedDevice : public sc_core::sc_module, public Schedulable {
 public:
  using Task = std::function<void(Time now)>;

  TimedDevice(const sc_core::sc_module_name& name, Timebase& timebase, const PortPlan& ports = {});

  const std::vector<DevicePort*>& ports() const { return ports_; }
  TimedPort& timed_port(LocalPort port) { return timed_ports_[port]; }
  void schedule_wakeup(Time time) final {
    if (time < wakeup_time_) advance_wakeup(time);
  }
  /// `routes` outlives its use.
  virtual void use_routes(const Routes& /*routes*/, Time /*now*/) {}

  /// Runs `task` in this device's core. Another device must post at least a window ahead. Tasks for the same
  /// time run in the order of `sender`.
  void post(Time time, std::uint32_t sender, Task task);

  /// From within the core: runs `message` as a MessageQueue would, after those queues and earlier messages.
  void send_message(std::function<void()> message) { messages_.push_back(std::move(message)); }
  void add_queue(MessageQueue& queue) { queues_.push_back(&queue); }

 protected:
  /// Does everything that is due before `end`, posted tasks included, and returns when there is more.
  virtual Time run_core(Time end);

  /// The device is next in line to run.
  virtual void prefetch_core() const {}

  Time next_task() const { return tasks_.empty() ? kNever : tasks_.front().time; }
  void run_next_task();

  Time wakeup_time_ = 0;  // the start of the next window in which it will be awake
  std::vector<DevicePort*> ports_;
  /// Those that have run since the core last did. No other has a new arrival.
  PortMask active_ports_;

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
  void on_alarm() { timebase_.on_alarm(*this); }
  void run_window();
  void prefetch_buffers() const;
  Time finish_window(Time end);
  void sleep_until(Time time);
  void deliver_messages();
  void advance_wakeup(Time time);

  static inline thread_local const TimedDevice* running_core_ = nullptr;

  std::size_t number_;
  bool has_turn_ = false;
  Time next_due_ = kNever;  // between a thread's run and the sleep
  Timebase& timebase_;
  sc_core::sc_event alarm_;
  std::vector<Posted> tasks_;  // a heap
  std::uint64_t posted_ = 0;
  std::vector<MessageQueue*> queues_;
  std::vector<std::function<void()>> messages_;
  std::vector<TimedPort> timed_ports_;
  std::vector<Time> ports_due_;  // side by side, as every window looks at all
};

}  // namespace nvlsim
