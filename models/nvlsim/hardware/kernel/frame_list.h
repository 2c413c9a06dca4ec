#pragma once

#include <vector>

#include "nvlsim/base/protocol/frame.h"

namespace nvlsim {

/// Frames in the order of sending. It keeps its slots, so filling it again allocates nothing.
class FrameList {
 public:
  /// A frame of flits with stale content, for the caller to fill in place.
  Frame& append(Time time) {
    if (size_ == capacity_) [[unlikely]]
      grow();
    Frame& frame = slots_[size_++];
    frame.time = time;
    return frame;
  }
  /// Any kind of frame.
  void push(const Frame& frame) {
    has_messages_ |= frame.is_message();
    append(frame.time) = frame;
  }
  void clear() {
    size_ = 0;
    has_messages_ = false;
  }

  bool empty() const { return size_ == 0; }
  std::size_t size() const { return size_; }
  bool has_messages() const { return has_messages_; }
  Frame& operator[](std::size_t position) { return slots_[position]; }
  Frame& front() { return slots_.front(); }
  Frame& back() { return slots_[size_ - 1]; }
  Frame* begin() { return slots_.data(); }
  Frame* end() { return begin() + size_; }

 private:
  [[gnu::noinline]] void grow() { slots_.resize(capacity_ = 2 * capacity_ + 16); }

  std::vector<Frame> slots_;
  std::uint32_t size_ = 0;
  std::uint32_t capacity_ = 0;
  bool has_messages_ = false;
};

}  // namespace nvlsim
