#pragma once

#include "nvlsim/base/core/ring.h"

namespace nvlsim {

/// Which of one source's tags a target has seen and served. Sprayed requests come in any order.
class TagWindow {
 public:
  enum class Status : std::uint8_t { Unseen, Serving, Served, ServedAndAwaited };

  Status status(std::uint16_t tag) const {
    const std::uint16_t position = position_of(tag);
    if (position >= kHalfOfTheTags) return Status::Served;
    return position < beyond_.size() ? beyond_[position] : Status::Unseen;
  }

  void begin(std::uint16_t tag) {
    while (beyond_.size() <= position_of(tag)) beyond_.push(Status::Unseen);
    beyond_[position_of(tag)] = Status::Serving;
  }

  /// True if the tags are now served without a gap up to one that was `awaited`.
  bool finish(std::uint16_t tag, bool awaited) {
    beyond_[position_of(tag)] = awaited ? Status::ServedAndAwaited : Status::Served;
    bool reached = false;
    for (; !beyond_.empty() && beyond_.front() >= Status::Served; beyond_.pop()) {
      reached |= beyond_.front() == Status::ServedAndAwaited;
      ++without_gap_;
    }
    return reached;
  }

  void prefetch(std::uint16_t tag) const { beyond_.prefetch_at(position_of(tag)); }

  std::uint32_t served_without_gap() const { return without_gap_; }

 private:
  static constexpr std::uint16_t kHalfOfTheTags = 1 << 15;

  std::uint16_t position_of(std::uint16_t tag) const {
    return static_cast<std::uint16_t>(tag - without_gap_);
  }

  std::uint32_t without_gap_ = 0;
  Ring<Status> beyond_;
};

}  // namespace nvlsim
