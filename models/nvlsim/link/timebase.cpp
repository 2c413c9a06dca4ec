#include "nvlsim/link/timebase.h"

#include <ranges>
#include <utility>

#include "nvlsim/link/device.h"

namespace nvlsim {
namespace {

constexpr std::uint64_t kTurnsPerHeartbeat = 1024;
/// A port keeps what every window touches at its start.
constexpr std::size_t kPortStateBytes = 15 * kCacheLineBytes;

}  // namespace

Time kernel_time() { return static_cast<Time>(sc_core::sc_time_stamp().value()); }

bool Timebase::book_next_window(TimedDevice& device, Time time) {
  if (time < next_window_ || time >= next_window_ + window_) return false;
  if (due_next_.empty())
    next_window_begins_.notify(sc_core::sc_time::from_value(next_window_ - kernel_time()));
  due_next_.push_back(&device);
  device.booked_ = next_window_;
  return true;
}

void Timebase::wake(TimedDevice& woken) {
  const Time start = kernel_time();
  if (start >= next_window_) {
    // Last come, first served: the order turns round in every window, and begins with what is still in the
    // cache.
    for (TimedDevice* device : std::views::reverse(due_next_)) line_up(*device, start);
    due_next_.clear();
    next_window_ = start + window_;
  }
  while (pause < std::min(start + window_, stop)) pause_all(start);
  line_up(woken, start);
  run_turns(start, std::min(start + window_, stop));
}

/// Cuts the present window in two, which changes nothing.
void Timebase::pause_all(Time start) {
  if (start < pause) {
    for (TimedDevice* device : devices_) line_up(*device, start);
    for (const Link& link : links_) run_link(link, start, pause);
    for (TimedDevice* device : devices_) {
      if (device->booked_ == start) device->run_core(pause);
    }
  }
  on_pause();
}

void Timebase::line_up(TimedDevice& device, Time start) {
  if (device.booked_ != start || std::exchange(device.is_lined_up_, true)) return;
  for (std::size_t port = 0; port < device.ports_.size(); ++port) {
    TimedPort& near = device.timed_ports_[port];
    const TimedPort& far = *near.far_;
    if (std::min(near.booked_, far.booked_) >= start + window_ || far.device_->is_lined_up_) continue;
    links_.push_back({near.port_, far.port_, &near});
    device.stirred_ports_.add(near.number_);
    far.device_->stirred_ports_.add(far.number_);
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
    turn.device->take_turn(end);
  }
  turns_.clear();
  links_.clear();
}

/// Each end stays within a step of the other. A frame that reaches a sleeping device wakes it for this
/// window.
void Timebase::run_link(const Link& link, Time start, Time end) const {
  if (start + step_ < end) link.near->advance(start + step_);
  link.far->advance(end);
  link.near->advance(end);
  link.timed_near->look_ahead();
  link.timed_near->far_->look_ahead();
}

/// Each stage needs the pointers that the one before has fetched.
void Timebase::prefetch_links(std::size_t next) const {
  if (next + 2 >= links_.size()) return;
  prefetch<kPortStateBytes>(links_[next + 2].near);
  prefetch<kPortStateBytes>(links_[next + 2].far);
  links_[next + 1].near->prefetch_wires();
  links_[next + 1].far->prefetch_wires();
  links_[next].near->prefetch_queues();
  links_[next].far->prefetch_queues();
}

}  // namespace nvlsim
