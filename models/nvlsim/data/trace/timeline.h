// From what a GPU did, and when, to steps that stretch only where communication was exposed.
//
// A profile records times, not dependencies, so those are inferred. All compute is one line of steps. A
// communication waits for that line up to the moment when it could start, and for its own stream. The line
// waits for a communication where the GPU stood idle for it, where they share a stream, and where the program
// said so. Replayed with the recorded durations, the steps take the recorded time.
#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "nvlsim/data/trace/capture.h"

namespace nvlsim {

/// Throws InputError for times out of range.
Span span_from_microseconds(double start, double duration);

struct Kernel : Span {
  static constexpr std::int64_t kUnknownLaunch = std::numeric_limits<std::int64_t>::min();

  std::int64_t launch_ns = kUnknownLaunch;  // when the host asked for it
  std::int64_t stream = 0;
  std::uint32_t first_call = 0;  // index into Timeline::calls
  std::uint32_t call_count = 0;  // 0 for compute; a batch of sends and receives has several
};

struct Timeline {
  std::vector<Kernel> kernels;
  std::vector<Call> calls;
  std::vector<Span> host_waits;        // the host was blocked on the GPU
  std::vector<std::int64_t> joins_ns;  // what the host launched after these waits for communication

  /// A kernel's calls must be attached one after another. Throws InputError past the limit.
  void attach(Kernel& kernel, Call call);
};

/// Also sets the recorded times of the rank and of its calls.
void add_steps(Timeline timeline, RankTrace& rank);

}  // namespace nvlsim
