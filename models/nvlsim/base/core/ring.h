#pragma once

#include <cstdint>
#include <memory>
#include <utility>

#include "nvlsim/base/core/prefetch.h"

namespace nvlsim {

/// A queue that grows to the most it ever held and then allocates no more. A popped element stays in its slot
/// until the slot is reused.
template <class T>
class Ring {
 public:
  bool empty() const { return head_ == tail_; }
  std::uint32_t size() const { return tail_ - head_; }

  T& operator[](std::uint32_t position) { return slots_[(head_ + position) & mask_]; }
  const T& operator[](std::uint32_t position) const { return slots_[(head_ + position) & mask_]; }
  T& front() { return (*this)[0]; }
  const T& front() const { return (*this)[0]; }
  T& back() { return (*this)[size() - 1]; }

  /// Appends a slot with stale content, for the caller to fill in place.
  T& append() {
    if (size() == mask_ + 1) [[unlikely]]
      grow();
    return slots_[tail_++ & mask_];
  }
  void push(T value) { append() = std::move(value); }
  void pop(std::uint32_t count = 1) { head_ += count; }
  void clear() { head_ = tail_ = 0; }
  void drop_newest() { --tail_; }
  /// Starts again from the first slot if the queue is empty, which keeps a short queue in few cache lines.
  void settle() {
    if (empty()) clear();
  }
  /// For the next `kCount` elements to be appended, or for those that follow them.
  template <int kCount, int kSkipped = 0>
  void prefetch_back() const {
    prefetch<kCount * sizeof(T), kSkipped * sizeof(T)>(slots_.get() + (tail_ & mask_));
  }
  /// The element need not exist.
  void prefetch_at(std::uint32_t position) const {
    if (slots_) prefetch<sizeof(T)>(&(*this)[position]);
  }

 private:
  [[gnu::noinline]] void grow() {
    const std::uint32_t count = size();
    const std::uint32_t capacity = count == 0 ? 2 : 2 * count;
    auto slots = std::make_unique<T[]>(capacity);  // NOLINT(modernize-avoid-c-arrays)
    for (std::uint32_t i = 0; i < count; ++i) slots[i] = std::move((*this)[i]);
    slots_ = std::move(slots);
    mask_ = capacity - 1;
    head_ = 0;
    tail_ = count;
  }

  std::unique_ptr<T[]> slots_;  // NOLINT(modernize-avoid-c-arrays)
  std::uint32_t mask_ = ~0U;    // the capacity less one
  std::uint32_t head_ = 0;
  std::uint32_t tail_ = 0;
};

}  // namespace nvlsim
