#include "nvlsim/link/device.h"

namespace nvlsim {

TimedDevice::TimedDevice(const sc_core::sc_module_name& name, Timebase& timebase)
    : sc_module(name), timebase_(timebase) {
  // The kernel's first call of every method is the first booking.
  booked_ = 0;
  SC_METHOD(wake);
  sensitive << alarm_;
  if (timebase.devices_.empty()) sensitive << timebase.next_window_begins_;
  timebase.devices_.push_back(this);
}

void TimedDevice::attach(DevicePort& port, FarEnd far_end) {
  ports_.push_back(&port);
  far_ends_.push_back(far_end);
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

void TimedDevice::prefetch_buffers() const {
  prefetch_core();
  for (const DevicePort* port : ports_) prefetch<PortBuffers::kBusyBytes>(&port->buffers);
}

/// Its links have run.
void TimedDevice::take_turn(Time end) {
  for (const DevicePort* port : ports_) port->buffers.prefetch_for_core();
  Time next = run_core(end);
  const Time next_window_end = std::min(end + timebase_.window(), timebase_.stop);
  for (DevicePort* port : ports_) {
    if (next < next_window_end) break;
    next = std::min(next, port->next_due());
  }
  is_lined_up_ = false;
  booked_ = kNever;
  expect(next);
}

void TimedDevice::book(Time time) {
  if (time >= timebase_.stop) return;
  if (timebase_.book_next_window(*this, time)) return alarm_.cancel();
  booked_ = time - time % timebase_.window();
  alarm_.notify(sc_core::sc_time::from_value(booked_ - kernel_time()));
}

}  // namespace nvlsim
