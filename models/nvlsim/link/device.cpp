#include "nvlsim/link/device.h"

namespace nvlsim {
namespace {

constexpr std::uint32_t kWakeUpsPerHeartbeat = 1024;
/// A port keeps what every window touches at its start.
constexpr std::size_t kPortStateBytes = 15 * kCacheLineBytes;

}  // namespace

Time kernel_time() { return static_cast<Time>(sc_core::sc_time_stamp().value()); }

TimedDevice::TimedDevice(const sc_core::sc_module_name& name, Timebase& timebase)
    : sc_module(name), timebase_(timebase) {
  // The kernel's first call of every method is the first booking.
  booked_ = 0;
  timebase.devices.push_back(this);
  SC_METHOD(wake);
  sensitive << alarm_;
}

void TimedDevice::post(Time time, std::uint32_t sender, Task task) {
  tasks_.push({time, sender, posted_++, std::move(task)});
  expect(time);
}

Time TimedDevice::run_core(Time end) {
  while (next_task() < end) run_next_task();
  return next_task();
}

void TimedDevice::run_next_task() {
  const Posted posted = tasks_.top();
  tasks_.pop();
  posted.task(posted.time);
}

void TimedDevice::wake() {
  const Time now = kernel_time();
  std::vector<TimedDevice*>& due = timebase_.due_now;
  if (now >= timebase_.next_window) {
    due.swap(timebase_.due_next);
    timebase_.next_window = now + timebase_.window;
  }
  while (timebase_.pause < std::min(now + timebase_.window, timebase_.stop)) pause_all();
  for (const TimedDevice* device : due)
    timebase_.ports_in_line.insert(timebase_.ports_in_line.end(), device->ports_.rbegin(),
                                   device->ports_.rend());
  // Last come, first served: the order turns round in every window, and begins with what is still in the
  // cache.
  while (!due.empty()) {
    TimedDevice& device = *due.back();
    due.pop_back();
    if (!due.empty()) due.back()->prefetch_core();
    if (device.booked_ == now) device.run_window();
  }
  timebase_.ports_in_line.clear();
  if (booked_ == now) run_window();
}

/// Cuts the present window in two, which changes nothing.
void TimedDevice::pause_all() {
  const Time pause = timebase_.pause;
  for (TimedDevice* device : timebase_.devices) {
    if (device->booked_ >= pause) continue;
    for (DevicePort* port : device->ports_) port->advance(pause);
    device->run_core(pause);
  }
  timebase_.on_pause();
}

/// Each step needs the pointers that the one before has fetched.
void TimedDevice::prefetch_ports() {
  std::vector<const DevicePort*>& line = timebase_.ports_in_line;
  if (line.size() < 4) return;
  line.pop_back();
  prefetch<kPortStateBytes>(line.end()[-3]);
  line.end()[-2]->prefetch_wires();
  line.end()[-1]->prefetch_queues();
}

void TimedDevice::run_window() {
  const Time start = booked_;
  const Time end = std::min(start + timebase_.window, timebase_.stop);
  if (++timebase_.wake_ups % kWakeUpsPerHeartbeat == 0 && timebase_.heartbeat) timebase_.heartbeat(start);

  for (DevicePort* port : ports_) {
    prefetch_ports();
    port->advance(end);
  }
  Time next = run_core(end);
  for (DevicePort* port : ports_) {
    if (next < std::min(end + timebase_.window, timebase_.stop)) break;
    next = std::min(next, port->next_due());
  }
  booked_ = kNever;
  expect(next);
}

void TimedDevice::book(Time time) {
  if (time >= timebase_.stop) return;
  const Time next_window = timebase_.next_window;
  const bool is_next = time >= next_window && time < next_window + timebase_.window;
  booked_ = is_next ? next_window : time - time % timebase_.window;
  if (is_next) {
    timebase_.due_next.push_back(this);
    if (timebase_.due_next.front() != this) return alarm_.cancel();
  }
  alarm_.notify(sc_core::sc_time::from_value(booked_ - kernel_time()));
}

}  // namespace nvlsim
