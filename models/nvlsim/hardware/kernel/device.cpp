#include "nvlsim/hardware/kernel/device.h"

#include <algorithm>

#include "nvlsim/base/core/input_error.h"

namespace nvlsim {

TimedDevice::TimedDevice(const sc_core::sc_module_name& name, Timebase& timebase, const PortPlan& ports)
    : sc_module(name), timebase_(timebase), timed_ports_(ports.count) {
  // The kernel's first call of every method is the first wake-up.
  wakeup_time_ = 0;
  SC_METHOD(wake);
  sensitive << alarm_;
  if (timebase.devices_.empty()) sensitive << timebase.next_window_begins_;
  timebase.devices_.push_back(this);
  for (TimedPort& timed : timed_ports_) {
    timed.wakeup_time_ = 0;
    timed.device_ = this;
    timed.number_ = static_cast<LocalPort>(ports_.size());
    timed.port_ = ports.make(timed.number_, {timed, batch_});
    timed.port_->buffers.announce_work_in(timed.wakeup_time_);
    ports_.push_back(timed.port_.get());
  }
}

void TimedDevice::wake() {
  try {
    timebase_.wake(*this);
  } catch (const InputError& error) {
    report_bad_input(error.what());
  }
}

void TimedDevice::post(Time time, std::uint32_t sender, Task task) {
  tasks_.push_back({time, sender, posted_++, std::move(task)});
  std::push_heap(tasks_.begin(), tasks_.end(), std::greater());
  schedule_wakeup(time);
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
  for (const int port : active_ports_) prefetch<PortBuffers::kBusyBytes>(&ports_[port]->buffers);
}

/// Its links have run.
void TimedDevice::finish_window(Time end) {
  for (const int port : active_ports_) ports_[port]->buffers.prefetch_for_core();
  Time next = run_core(end);
  for (const TimedPort& port : timed_ports_) next = std::min(next, port.wakeup_time_);
  active_ports_ = {};
  is_in_window_ = false;
  wakeup_time_ = kNever;
  schedule_wakeup(next);
  for (MessageQueue* queue : queues_) queue->deliver();
  for (const auto& message : messages_) message();
  messages_.clear();
}

void TimedPort::advance_wakeup(Time time) {
  wakeup_time_ = time;
  device_->schedule_wakeup(time);
}

void TimedDevice::advance_wakeup(Time time) {
  if (time >= timebase_.stop) return;
  if (timebase_.add_to_next_window(*this, time)) return alarm_.cancel();
  wakeup_time_ = time - time % timebase_.window();
  // A pause may have run the device before an alarm for that very window, which would hide this one.
  alarm_.cancel();
  alarm_.notify(until(wakeup_time_));
}

}  // namespace nvlsim
