// The host's side of communication in a PyTorch profile.
#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "nvlsim/data/trace/capture.h"

namespace nvlsim {

struct HostEvent : Span {
  std::size_t thread = 0;
  std::unique_ptr<Call> call;
  int peer = Group::kUnknownRank;     // an annotation names it even without shapes
  bool is_described = false;          // by its own arguments, and not by the shapes of an annotation
  bool is_counted = false;            // its call is part of another event's, or a kernel was launched in it
  std::optional<std::size_t> kernel;  // that carries its call

  auto key() const { return std::pair(thread, start_ns); }
  bool lacks_kernel() const { return call && !is_counted; }
};

/// Events of one kind. Where they nest, the inner one hides the rest of the outer.
struct HostEvents {
  std::vector<HostEvent> events;

  void sort() { std::ranges::stable_sort(events, {}, &HostEvent::key); }

  auto first_after(std::size_t thread, std::int64_t time_ns) {
    return std::ranges::upper_bound(events, std::pair(thread, time_ns), {}, &HostEvent::key);
  }

  HostEvent* enclosing(std::size_t thread, std::int64_t time_ns) {
    const auto later = first_after(thread, time_ns);
    if (later == events.begin()) return nullptr;
    HostEvent& event = *std::prev(later);
    return event.thread == thread && time_ns <= event.end_ns ? &event : nullptr;
  }

  /// Those that start within `outer`.
  std::span<HostEvent> within(const HostEvent& outer) {
    return {first_after(outer.thread, outer.start_ns - 1), first_after(outer.thread, outer.end_ns)};
  }
};

}  // namespace nvlsim
