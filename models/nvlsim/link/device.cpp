#include "nvlsim/link/device.h"

namespace nvlsim {
namespace {

constexpr std::uint32_t kWakeUpsPerHeartbeat = 1024;

}  // namespace

Time kernel_time() { return static_cast<Time>(sc_core::sc_time_stamp().value()); }

TimedDevice::TimedDevice(const sc_core::sc_module_name& name, Timebase& timebase)
    : sc_module(name), timebase_(timebase) {
  // The kernel's first call of every method is the first booking.
  booked_ = 0;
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
  const Time start = booked_;
  const Time end = std::min(start + timebase_.window, timebase_.stop);
  if (++timebase_.wake_ups % kWakeUpsPerHeartbeat == 0 && timebase_.heartbeat) timebase_.heartbeat(start);

  for (DevicePort* port : ports_) port->advance(end);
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
  booked_ = time - time % timebase_.window;
  alarm_.notify(sc_core::sc_time::from_value(booked_ - kernel_time()));
}

}  // namespace nvlsim
