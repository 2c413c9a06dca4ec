// Threads for work that lasts microseconds: they wait by spinning, and each prefers the same tasks every
// time, whose state its cache holds.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <exception>
#include <functional>
#include <optional>
#include <thread>
#include <vector>

#include "nvlsim/base/core/prefetch.h"

namespace nvlsim {

/// For what touches state that a crew's tasks share, or the kernel. Outside such a task it runs `action` at
/// once. Inside one it leaves it for Crew::catch_up(), which keeps the order of each task's actions.
void when_alone(std::function<void()> action);

class Crew {
 public:
  using Task = std::function<void(std::size_t number)>;

  /// The thread that calls run() is one of them.
  explicit Crew(int threads);
  ~Crew();

  static bool is_in_task();

  /// Runs the tasks from 0 to `count` - 1 on the first `threads`. It never waits for a thread that has not
  /// begun a task, so a busy machine costs little. Throws what the lowest task to fail has thrown.
  void run(std::size_t count, int threads, const Task& task);
  void catch_up();

 private:
  friend void when_alone(std::function<void()> action);

  struct alignas(std::uint64_t) Share {
    std::uint32_t next;
    std::uint32_t end;
  };
  struct alignas(kCacheLineBytes) Hand {
    /// The owner takes from the front of its share, and others help from the back.
    std::optional<std::size_t> claim(bool is_own);

    std::atomic<Share> share = Share{0, 0};
    std::atomic<std::uint32_t> calls = 0;
    std::vector<std::function<void()>> put_off;
    std::size_t failed_task = 0;
    std::exception_ptr failure;
  };

  void serve(int hand, const std::stop_token& stop);
  void work(int hand);
  static void call(Hand& hand);
  void rethrow_first_failure();

  static inline thread_local Hand* own_hand_ = nullptr;  // while in a task

  std::deque<Hand> hands_;
  const Task* task_ = nullptr;
  std::atomic<int> hands_in_use_ = 1;
  alignas(kCacheLineBytes) std::atomic<std::size_t> unfinished_ = 0;
  std::vector<std::jthread> threads_;
};

}  // namespace nvlsim
