#include "nvlsim/hardware/kernel/timebase.h"

#include <ranges>
#include <utility>

#include "nvlsim/hardware/kernel/device.h"

namespace nvlsim {
namespace {

constexpr std::uint64_t kTurnsPerHeartbeat = 1024;
/// A port keeps what every window touches at its start.
constexpr std::size_t kPortStateBytes = 15 * kCacheLineBytes;

}  // namespace

void Timebase::pair(TimedPort& one, TimedPort& other) {
  one.partner_ = &other;
  other.partner_ = &one;
}

bool Timebase::add_to_next_window(TimedDevice& device, Time time) {
  if (time < next_window_ || time >= next_window_ + window_) return false;
  if (due_next_.empty()) next_window_begins_.notify(until(next_window_));
  due_next_.push_back(&device);
  device.wakeup_time_ = next_window_;
  return true;
}

void Timebase::wake(TimedDevice& woken) {
  const Time start = kernel_time();
  if (start >= next_window_) {
    // Last come, first served: the order turns round in every window, and begins with what is still in the
    // cache.
    for (TimedDevice* device : std::views::reverse(due_next_)) add_to_window(*device, start);
    due_next_.clear();
    next_window_ = start + window_;
  }
  while (pause < std::min(start + window_, stop)) pause_all(start);
  add_to_window(woken, start);
  run_turns(start, std::min(start + window_, stop));
}

/// Cuts the present window in two, which changes nothing.
void Timebase::pause_all(Time start) {
  if (start < pause) {
    for (TimedDevice* device : devices_) add_to_window(*device, start);
    for (const Link& link : links_) run_link(link, start, pause);
    for (TimedDevice* device : devices_) {
      if (device->wakeup_time_ == start) device->run_core(pause);
    }
  }
  on_pause();
}

void Timebase::add_to_window(TimedDevice& device, Time start) {
  if (device.wakeup_time_ != start || std::exchange(device.is_in_window_, true)) return;
  for (TimedPort& near : device.timed_ports_) {
    const TimedPort* far = near.partner_;
    const Time due = far == nullptr ? near.wakeup_time_ : std::min(near.wakeup_time_, far->wakeup_time_);
    if (due >= start + window_ || (far != nullptr && far->device_->is_in_window_)) continue;
    links_.push_back({near.port_.get(), far == nullptr ? nullptr : far->port_.get(), &near});
    device.active_ports_.add(near.number_);
    if (far != nullptr) far->device_->active_ports_.add(far->number_);
  }
  turns_.push_back({&device, links_.size()});
}

void Timebase::run_turns(Time start, Time end) {
  std::size_t link = 0;
  for (const Turn& turn : turns_) {
    if (++turns_taken_ % kTurnsPerHeartbeat == 0 && heartbeat) heartbeat(start);
    if (&turn != &turns_.back()) (&turn)[1].device->prefetch_buffers();
    for (; link < turn.end_link; ++link) {
      prefetch_links(link + 1);
      run_link(links_[link], start, end);
    }
    turn.device->finish_window(end);
  }
  turns_.clear();
  links_.clear();
}

/// Each end stays within a step of the other. A frame that reaches a sleeping device wakes it for this
/// window.
void Timebase::run_link(const Link& link, Time start, Time end) const {
  if (link.far != nullptr) {
    if (start + step_ < end) link.near->advance(start + step_);
    link.far->advance(end);
  }
  link.near->advance(end);
  link.timed_near->plan_wakeup();
  if (link.far != nullptr) link.timed_near->partner_->plan_wakeup();
}

/// Each stage needs the pointers that the one before has fetched.
void Timebase::prefetch_links(std::size_t next) const {
  if (next + 2 >= links_.size() || links_[next].far == nullptr || links_[next + 1].far == nullptr) return;
  prefetch<kPortStateBytes>(links_[next + 2].near);
  prefetch<kPortStateBytes>(links_[next + 2].far);
  links_[next + 1].near->prefetch_wires();
  links_[next + 1].far->prefetch_wires();
  links_[next].near->prefetch_queues();
  links_[next].far->prefetch_queues();
}

}  // namespace nvlsim
