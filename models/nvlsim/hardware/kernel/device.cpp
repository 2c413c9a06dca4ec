#include "nvlsim/hardware/kernel/device.h"

#include <algorithm>

#include "nvlsim/base/core/input_error.h"

namespace nvlsim {

TimedDevice::TimedDevice(const sc_core::sc_module_name& name, Timebase& timebase, const PortPlan& ports)
    : sc_module(name),
      number_(timebase.devices_.size()),
      timebase_(timebase),
      timed_ports_(ports.count),
      ports_due_(ports.count) {
  // The kernel's first call of every method is the first wake-up.
  SC_METHOD(on_alarm);
  sensitive << alarm_;
  // The time base is no module, so the first device lends it its processes.
  if (timebase.devices_.empty()) {
    sensitive << timebase.next_window_begins_;
    SC_METHOD(run_window);
    sensitive << timebase.alarms_have_rung_;
    dont_initialize();
  }
  timebase.devices_.push_back(this);
  for (TimedPort& timed : timed_ports_) {
    timed.due_ = &ports_due_[ports_.size()];
    timed.device_ = this;
    timed.number_ = static_cast<LocalPort>(ports_.size());
    timed.port_ = ports.make(timed.number_, timed);
    timed.port_->buffers.announce_work_in(*timed.due_);
    ports_.push_back(timed.port_.get());
  }
}

void TimedDevice::run_window() {
  try {
    timebase_.run_window();
  } catch (const InputError& error) {
    report_bad_input(error.what());
  }
}

void TimedDevice::post(Time time, std::uint32_t sender, Task task) {
  if (running_core_ != this && Crew::is_in_task()) [[unlikely]]
    return when_alone([=, this, task = std::move(task)]() mutable { post(time, sender, std::move(task)); });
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

/// Its links have run. Returns when it or any of them has more to do.
Time TimedDevice::finish_window(Time end) {
  for (const int port : active_ports_) ports_[port]->buffers.prefetch_for_core();
  running_core_ = this;
  Time next = run_core(end);
  running_core_ = nullptr;
  for (const Time due : ports_due_) next = std::min(next, due);
  active_ports_ = {};
  return next;
}

void TimedDevice::sleep_until(Time time) {
  has_turn_ = false;
  wakeup_time_ = kNever;
  schedule_wakeup(time);
}

void TimedDevice::deliver_messages() {
  for (MessageQueue* queue : queues_) queue->deliver();
  for (const auto& message : messages_) message();
  messages_.clear();
}

void TimedPort::schedule_wakeup(Time time) {
  if (time >= *due_) return;
  *due_ = time;
  device_->schedule_wakeup(time);
}

void TimedDevice::advance_wakeup(Time time) {
  if (time >= timebase_.stop) return;
  if (Crew::is_in_task()) return when_alone([this, time] { schedule_wakeup(time); });
  if (timebase_.add_to_next_window(*this, time)) return alarm_.cancel();
  wakeup_time_ = time - time % timebase_.window();
  // A pause may have run the device before an alarm for that very window, which would hide this one.
  alarm_.cancel();
  alarm_.notify(until(wakeup_time_));
}

}  // namespace nvlsim
