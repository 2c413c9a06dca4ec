#pragma once

#include "nvlsim/base/core/ring.h"
#include "nvlsim/base/protocol/packet.h"

namespace nvlsim {

/// Holds every packet until it is acknowledged, to resend it alone or with all that follow. Both ends count
/// packets, and a packet's position here is its number less that of the oldest.
class ReplayBuffer {
 public:
  ReplayBuffer(int depth_flits, std::uint32_t sequence_mask)
      : depth_flits_(depth_flits), sequence_mask_(sequence_mask) {}

  bool empty() const { return held_.empty(); }
  int flits() const { return empty() ? 0 : static_cast<int>(added_flits_ - held_.front().flits_before); }
  int room_flits() const { return depth_flits_ - flits(); }
  /// The oldest packet is seldom in the cache, so it is looked at only when the buffer seems full.
  bool has_room(int more_flits) {
    if (static_cast<int>(added_flits_ - retired_flits_) + more_flits <= depth_flits_) [[likely]]
      return true;
    retired_flits_ = added_flits_ - flits();
    return more_flits <= room_flits();
  }

  void add(const Packet& packet) {
    Held& held = held_.append();
    held_.prefetch_back<1, 3>();
    held.flits_before = added_flits_;
    added_flits_ += packet.wire_flits();
    held.packet.assign(packet);
  }
  Packet& newest() { return held_.back().packet; }

  /// Stomps every packet, so that a replay brings both ends' counts and credits into step and delivers
  /// nothing.
  void void_all() {
    for (std::uint32_t n = 0; n < held_.size(); ++n) held_[n].packet.stomped = true;
  }

  bool has_unsent() const { return sent_ < held_.size(); }
  std::uint32_t acknowledged() const { return oldest_sequence_; }
  /// The position of the first packet that has not been sent since the last rewind.
  std::uint32_t sent() const { return sent_; }
  std::uint32_t sequence_at(std::uint32_t position) const {
    return (oldest_sequence_ + position) & sequence_mask_;
  }
  std::uint32_t position_of(std::uint32_t sequence) const {
    return (sequence - oldest_sequence_) & sequence_mask_;
  }
  const Packet& operator[](std::uint32_t position) const { return held_[position].packet; }
  /// Its wait for an ACK starts over at `last_flit_gone`.
  void mark_sent(std::uint32_t position, Time last_flit_gone) {
    held_[position].sent_at = last_flit_gone;
    sent_ = std::max(sent_, position + 1);
  }
  void rewind() { sent_ = 0; }

  /// When the oldest packet left, or kNever if no ACK is awaited.
  Time waiting_since() const { return sent_ == 0 ? kNever : held_.front().sent_at; }

  enum class Progress : std::uint8_t { Impossible, None, Some, BeyondReplay };

  /// BeyondReplay: the ACK covers packets that a replay has not reached yet, which are now skipped.
  /// Impossible: it covers packets that were never sent, and is ignored.
  Progress acknowledge(std::uint32_t accepted_total) {
    const std::uint32_t count = position_of(accepted_total);
    if (count > sent_) [[unlikely]] {
      if (count > held_.size()) return Progress::Impossible;
      sent_ = count;
      retire(count);
      return Progress::BeyondReplay;
    }
    retire(count);
    return count == 0 ? Progress::None : Progress::Some;
  }

  void prefetch() const {
    held_.prefetch_at(0);
    held_.prefetch_back<4>();
  }

 private:
  struct Held {
    Packet packet;
    Time sent_at;
    std::uint32_t flits_before;
  };

  void retire(std::uint32_t count) {
    held_.pop(count);
    oldest_sequence_ += count;
    sent_ -= count;
  }

  Ring<Held> held_;
  std::uint32_t sent_ = 0;
  std::uint32_t oldest_sequence_ = 0;
  std::uint32_t added_flits_ = 0;
  std::uint32_t retired_flits_ = 0;  // when last looked at
  int depth_flits_;
  std::uint32_t sequence_mask_;
};

}  // namespace nvlsim
