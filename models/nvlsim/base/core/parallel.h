#pragma once

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace nvlsim {

constexpr int kMostThreads = 256;

/// Those that this process may run on.
inline int usable_cores() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? std::min(kMostThreads, CPU_COUNT(&allowed))
                                                             : 1;
}

/// How many threads the caller may keep busy. A forked child inherits it.
inline int& thread_budget() {
  thread_local int threads = usable_cores();
  return threads;
}

/// Calls `work` for 0 to `count` - 1, on `jobs` threads that divide the budget. An exception stops further
/// calls, and the one that a plain loop would have met is thrown here.
inline void for_each_in_parallel(std::size_t count, int jobs, const std::function<void(std::size_t)>& work) {
  if (jobs == 1 || count == 1) {
    for (std::size_t n = 0; n < count; ++n) work(n);
    return;
  }
  std::atomic<std::size_t> next = 0;
  std::mutex mutex;
  std::size_t first_failed = count;
  std::exception_ptr failure;
  std::vector<std::jthread> threads(std::min<std::size_t>(jobs, count));
  const auto take_turns = [&, budget = thread_budget(), shares = static_cast<int>(threads.size())] {
    thread_budget() = std::max(1, budget / shares);
    for (std::size_t n = next++; n < count; n = next++) {
      try {
        work(n);
      } catch (...) {
        const std::scoped_lock lock(mutex);
        next = count;
        if (n < first_failed) failure = std::current_exception();
        first_failed = std::min(first_failed, n);
      }
    }
  };
  for (std::jthread& thread : threads) thread = std::jthread(take_turns);
  threads.clear();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace nvlsim
