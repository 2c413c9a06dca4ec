#pragma once

#include <cstddef>
#include <utility>

#include "nvlsim/base/core/either.h"
#include "nvlsim/base/core/prefetch.h"
#include "nvlsim/base/core/time.h"

namespace nvlsim {

/// A queue of things that each fall due at a time of their own. The slot after the last is due at kNever, so
/// nobody has to ask whether the queue is empty. It grows to the most it ever held and then allocates no
/// more, and a popped element stays in its slot until the next append.
template <class T, Time T::*kTime = &T::time>
class TimedQueue {
 public:
  TimedQueue() = default;
  TimedQueue(const TimedQueue&) = delete;
  TimedQueue& operator=(const TimedQueue&) = delete;
  ~TimedQueue() { free_slots(); }

  Time next_time() const { return head_->*kTime; }
  bool empty() const { return head_ == tail_; }
  std::size_t size() const { return tail_ - head_ + (tail_ < head_ ? capacity() : 0); }

  T& front() { return *head_; }
  const T& front() const { return *head_; }
  T& operator[](std::size_t position) { return *slot_at(position); }
  const T& operator[](std::size_t position) const { return *slot_at(position); }
  T& back() { return *before(tail_); }

  /// Appends a slot with stale content, for the caller to fill in place.
  T& append(Time time) {
    T* next = after(tail_);
    if (next == head_) [[unlikely]] {
      move_to_new_slots(capacity() + capacity() / 4 + 2);
      next = tail_ + 1;
    }
    T& slot = *std::exchange(tail_, next);
    next->*kTime = kNever;
    prefetch_beyond(next);
    slot.*kTime = time;
    return slot;
  }
  void push(T value) { append(value.*kTime) = std::move(value); }
  /// As push(), but ahead of those that are due later.
  void insert(T value) {
    push(std::move(value));
    for (T* slot = &back(); slot != head_ && before(slot)->*kTime > slot->*kTime; slot = before(slot))
      std::swap(*slot, *before(slot));
  }

  void pop() {
    head_ = after(head_);
    prefetch_beyond(head_);
  }
  /// Without a branch, for a condition that cannot be predicted.
  void pop_if(bool condition) { head_ = wrapped(head_ + int{condition}); }
  void drop_newest() {
    tail_ = before(tail_);
    tail_->*kTime = kNever;
  }

  /// Calls `action` on each element that is due before `end`.
  template <class Action>
  void for_each_before(Time end, Action action) const {
    for (T* slot = head_; slot->*kTime < end; slot = after(slot)) action(std::as_const(*slot));
  }

  /// Before a series of pops or appends, each of which then looks further ahead by itself.
  void prefetch_front() const { prefetch<kLookAheadBytes + kCacheLineBytes>(head_); }
  void prefetch_back() const { prefetch<kLookAheadBytes + kCacheLineBytes>(tail_); }

 private:
  static constexpr std::size_t kLookAheadBytes =
      sizeof(T) < kCacheLineBytes / 2 ? kCacheLineBytes : 3 * kCacheLineBytes;

  static void prefetch_beyond(const T* slot) { prefetch<sizeof(T), kLookAheadBytes>(slot); }
  std::size_t capacity() const { return end_ - begin_; }
  T* before(T* slot) const { return (slot == begin_ ? end_ : slot) - 1; }
  T* after(T* slot) const { return wrapped(slot + 1); }
  T* wrapped(T* slot) const { return either(slot == end_, begin_, slot); }
  T* slot_at(std::size_t position) const {
    const std::size_t offset = head_ - begin_ + position;
    return begin_ + (offset < capacity() ? offset : offset - capacity());
  }

  [[gnu::noinline]] void move_to_new_slots(std::size_t count) {
    T* const slots = new T[count]();
    T* tail = slots;
    for (; !empty(); pop()) *tail++ = std::move(front());
    tail->*kTime = kNever;
    free_slots();
    head_ = begin_ = slots;
    tail_ = tail;
    end_ = slots + count;
  }

  void free_slots() {
    if (begin_ != no_slots()) delete[] begin_;
  }
  /// Most of a large fabric's queues are never used. They share one slot, which nobody writes.
  static T* no_slots() {
    static T never = [] {
      T slot{};
      slot.*kTime = kNever;
      return slot;
    }();
    return &never;
  }

  T* head_ = no_slots();
  T* tail_ = head_;
  T* begin_ = head_;
  T* end_ = head_ + 1;
};

}  // namespace nvlsim
