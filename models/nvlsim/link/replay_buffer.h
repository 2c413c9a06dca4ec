#pragma once

#include "nvlsim/core/ring.h"
#include "nvlsim/protocol/packet.h"

namespace nvlsim {

/// Holds every packet until it is acknowledged, and resends from the oldest: go-back-N. Sequence numbers are
/// implicit; both ends count packets.
class ReplayBuffer {
 public:
  ReplayBuffer(int depth_flits, std::uint32_t sequence_mask)
      : depth_flits_(depth_flits), sequence_mask_(sequence_mask) {}

  bool empty() const { return held_.empty(); }
  int flits() const { return static_cast<int>(added_flits_ - freed_flits_); }
  bool has_room(int more_flits) const { return flits() + more_flits <= depth_flits_; }

  void add(const Packet& packet) {
    Held& held = held_.append();
    held.packet.assign(packet);
    held.flits_up_to_here = added_flits_ += packet.wire_flits();
  }
  Packet& newest() { return held_.back().packet; }

  bool has_unsent() const { return sent_ < held_.size(); }
  std::uint32_t acknowledged() const { return oldest_sequence_; }
  std::uint32_t next_sequence() const { return (oldest_sequence_ + sent_) & sequence_mask_; }
  const Packet& next_unsent() const { return held_[sent_].packet; }
  void mark_sent(Time last_flit_gone) { held_[sent_++].sent_at = last_flit_gone; }
  void rewind() { sent_ = 0; }

  /// When the oldest packet left, or kNever if no ACK is awaited.
  Time waiting_since() const { return sent_ == 0 ? kNever : held_.front().sent_at; }

  enum class Progress : std::uint8_t { None, Some, BeyondReplay };

  /// BeyondReplay: the ACK covers packets that a replay has not reached yet, which are now skipped.
  Progress acknowledge(std::uint32_t accepted_total) {
    const std::uint32_t count = (accepted_total - oldest_sequence_) & sequence_mask_;
    if (count - 1 >= held_.size()) return Progress::None;
    freed_flits_ = held_[count - 1].flits_up_to_here;
    held_.pop(count);
    oldest_sequence_ += count;
    const bool beyond = count > sent_;
    sent_ = beyond ? 0 : sent_ - count;
    return beyond ? Progress::BeyondReplay : Progress::Some;
  }

 private:
  struct Held {
    Packet packet;
    Time sent_at;
    std::uint32_t flits_up_to_here;
  };

  Ring<Held> held_;
  std::uint32_t sent_ = 0;
  std::uint32_t oldest_sequence_ = 0;
  std::uint32_t added_flits_ = 0;
  std::uint32_t freed_flits_ = 0;
  int depth_flits_;
  std::uint32_t sequence_mask_;
};

}  // namespace nvlsim
