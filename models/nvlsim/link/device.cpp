#include "nvlsim/link/device.h"

#include <algorithm>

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

void TimedDevice::attach(DevicePort& port, TimedPort& far_end) {
  TimedPort& timed = timed_ports_[ports_.size()];
  timed.booked_ = 0;
  timed.far_ = &far_end;
  timed.device_ = this;
  timed.port_ = &port;
  timed.number_ = static_cast<LocalPort>(ports_.size());
  port.buffers.announce_work_in(timed.booked_);
  ports_.push_back(&port);
}

void TimedDevice::post(Time time, std::uint32_t sender, Task task) {
  tasks_.push_back({time, sender, posted_++, std::move(task)});
  std::push_heap(tasks_.begin(), tasks_.end(), std::greater());
  expect(time);
}

Time TimedDevice::run_core(Time end) {
  while (next_task() < end) run_next_task();
  return next_task();
}

void TimedDevice::run_next_task() {
  std::pop_heap(tasks_.begin(), tasks_.end(), std::greater());
  const Posted posted = std::move(tasks_.back());
  tasks_.pop_back();
  posted.task(posted.time);
}

void TimedDevice::prefetch_buffers() const {
  prefetch_core();
  for (const int port : stirred_ports_) prefetch<PortBuffers::kBusyBytes>(&ports_[port]->buffers);
}

/// Its links have run.
void TimedDevice::take_turn(Time end) {
  for (const int port : stirred_ports_) ports_[port]->buffers.prefetch_for_core();
  Time next = run_core(end);
  for (std::size_t port = 0; port < ports_.size(); ++port) next = std::min(next, timed_ports_[port].booked_);
  stirred_ports_ = {};
  is_lined_up_ = false;
  booked_ = kNever;
  expect(next);
}

void TimedPort::book(Time time) {
  booked_ = time;
  device_->expect(time);
}

void TimedDevice::book(Time time) {
  if (time >= timebase_.stop) return;
  if (timebase_.book_next_window(*this, time)) return alarm_.cancel();
  booked_ = time - time % timebase_.window();
  alarm_.notify(sc_core::sc_time::from_value(booked_ - kernel_time()));
}

}  // namespace nvlsim
