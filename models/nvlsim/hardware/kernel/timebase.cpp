#include "nvlsim/hardware/kernel/timebase.h"

#include <algorithm>
#include <span>
#include <utility>

#include "nvlsim/hardware/kernel/device.h"

namespace nvlsim {
namespace {

constexpr std::uint64_t kTurnsPerHeartbeat = 1024;
/// A port keeps what every window touches at its start.
constexpr std::size_t kPortStateBytes = 15 * kCacheLineBytes;
/// A link's window takes about a microsecond, and handing work to another thread a few.
constexpr int kLeastLinksPerThread = 8;
/// Short enough for an idle thread to help out, and long enough to prefetch in.
constexpr std::size_t kStintsPerThread = 8;
constexpr std::size_t kMostLinksPerStint = 32;

}  // namespace

void Timebase::use_threads(int most) {
  end_threads();
  most_threads_ = most;
}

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

/// The window runs a delta cycle later, when every alarm for it has rung: a core must not run before a link
/// that another device is due on.
void Timebase::on_alarm(TimedDevice& device) {
  due_.push_back(&device);
  alarms_have_rung_.notify(sc_core::SC_ZERO_TIME);
}

void Timebase::run_window() {
  const Time start = kernel_time();
  if (start >= next_window_) {
    due_.insert(due_.end(), due_next_.begin(), due_next_.end());
    due_next_.clear();
    next_window_ = start + window_;
  }
  while (pause < std::min(start + window_, stop)) pause_all(start);
  const Time end = std::min(start + window_, stop);
  std::erase_if(due_, [&](const TimedDevice* device) { return device->wakeup_time_ != start; });
  std::ranges::sort(due_, {}, &TimedDevice::number_);
  due_.erase(std::ranges::unique(due_).begin(), due_.end());

  for (TimedDevice* device : due_) mark_due_links(*device, start);
  // Alone, the order turns round in every window, and begins with what is still in the cache.
  runs_backwards_ = !runs_backwards_ && !crew_;
  for (std::size_t n = 0; n < due_.size(); ++n)
    plan_turn(*due_[runs_backwards_ ? due_.size() - 1 - n : n], start);
  const int threads = std::min(most_threads_, static_cast<int>(links_.size()) / kLeastLinksPerThread);
  threads > 1 ? run_on_threads(start, end, threads) : run_in_turn(start, end);
  turns_.clear();
  links_.clear();

  // A device without ports stands for software, which reaches into the ports of others.
  for (TimedDevice* device : due_) {
    if (device->ports_.empty()) device->sleep_until(device->finish_window(end));
  }
  for (TimedDevice* device : due_) device->deliver_messages();
  turns_since_heartbeat_ += due_.size();
  due_.clear();
  if (turns_since_heartbeat_ < kTurnsPerHeartbeat || !heartbeat) return;
  turns_since_heartbeat_ = 0;
  heartbeat(start);
}

/// Cuts the present window in two, which changes nothing.
void Timebase::pause_all(Time start) {
  if (start < pause) {
    for (TimedDevice* device : devices_) {
      if (device->wakeup_time_ == start) mark_due_links(*device, start);
    }
    for (TimedDevice* device : devices_) {
      if (device->wakeup_time_ == start) plan_turn(*device, start);
    }
    for (const Link& link : links_) run_link(link, start, pause);
    for (TimedDevice* device : devices_) {
      device->has_turn_ = false;
      if (device->wakeup_time_ == start) device->run_core(pause);
    }
    turns_.clear();
    links_.clear();
  }
  on_pause();
  // Frames may have woken others.
  due_ = devices_;
}

void Timebase::mark_due_links(TimedDevice& device, Time start) const {
  for (std::size_t port = 0; port < device.ports_due_.size(); ++port) {
    if (device.ports_due_[port] >= start + window_) continue;
    device.active_ports_.add(static_cast<int>(port));
    if (const TimedPort* far = device.timed_ports_[port].partner_)
      far->device_->active_ports_.add(far->number_);
  }
}

void Timebase::plan_turn(TimedDevice& device, Time start) {
  if (device.ports_.empty()) return;
  device.has_turn_ = true;
  Turn turn{.device = &device, .first_link = static_cast<std::uint32_t>(links_.size())};
  for (const int port : device.active_ports_) {
    TimedPort& near = device.timed_ports_[port];
    const TimedPort* far = near.partner_;
    const Time due = far == nullptr ? *near.due_ : std::min(*near.due_, *far->due_);
    if (due >= start + window_ || (far != nullptr && far->device_->has_turn_)) continue;
    links_.push_back({near.port_.get(), far == nullptr ? nullptr : far->port_.get(), &near});
  }
  turn.end_link = static_cast<std::uint32_t>(links_.size());
  turns_.push_back(turn);
}

void Timebase::run_in_turn(Time start, Time end) {
  if (chore) chore();
  for (const Turn& turn : turns_) {
    if (&turn != &turns_.back()) (&turn)[1].device->prefetch_buffers();
    run_links(turn.first_link, turn.end_link, links_.size(), start, end);
    turn.device->sleep_until(turn.device->finish_window(end));
  }
}

void Timebase::run_on_threads(Time start, Time end, int threads) {
  if (!crew_) crew_ = std::make_unique<Crew>(most_threads_);
  const std::size_t stint =
      std::clamp<std::size_t>(links_.size() / (kStintsPerThread * threads), 1, kMostLinksPerStint);
  crew_->run((links_.size() + stint - 1) / stint, threads, [&](std::size_t number) {
    const std::size_t last = std::min(links_.size(), (number + 1) * stint);
    run_links(number * stint, last, last, start, end);
  });
  deal_out_cores(threads);
  crew_->run(cores_.size(), threads, [&](std::size_t number) {
    TimedDevice* device = cores_[number];
    if (device == nullptr) return chore();
    device->prefetch_buffers();
    device->next_due_ = device->finish_window(end);
  });
  for (const Turn& turn : turns_) turn.device->sleep_until(turn.device->next_due_);
  crew_->catch_up();
}

/// Each thread's share begins with the long tasks, and ends with the cores whose links it has just run.
void Timebase::deal_out_cores(int threads) {
  const auto switches =
      std::ranges::find_if(turns_, [](const Turn& turn) { return turn.first_link == turn.end_link; });
  cores_.clear();
  for (int thread = 0; thread < threads; ++thread) {
    if (thread == threads - 1 && chore) cores_.push_back(nullptr);
    for (const std::span kind : {std::span(switches, turns_.end()), std::span(turns_.begin(), switches)}) {
      const auto first_of = [&](int share) { return (kind.size() * share + threads - 1) / threads; };
      for (std::size_t n = first_of(thread); n < first_of(thread + 1); ++n) cores_.push_back(kind[n].device);
    }
  }
}

/// The links before `own_until` are this thread's, and may be looked at ahead.
void Timebase::run_links(std::size_t first, std::size_t last, std::size_t own_until, Time start,
                         Time end) const {
  for (std::size_t link = first; link < last; ++link) {
    if (link + 3 < own_until) prefetch_links(link + 1);
    run_link(links_[link], start, end);
  }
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
  if (links_[next].far == nullptr || links_[next + 1].far == nullptr) return;
  prefetch<kPortStateBytes>(links_[next + 2].near);
  prefetch<kPortStateBytes>(links_[next + 2].far);
  links_[next + 1].near->prefetch_wires();
  links_[next + 1].far->prefetch_wires();
  links_[next].near->prefetch_queues();
  links_[next].far->prefetch_queues();
}

}  // namespace nvlsim
