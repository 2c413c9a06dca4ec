#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "nvlsim/base/protocol/frame.h"

namespace nvlsim {

/// Consecutive packets that a NACK asks for.
struct Gap {
  std::uint32_t first_sequence;
  std::uint32_t packets;
};

/// For selective retry: holds the packets that came after a lost one, and hands all on in order.
class ReorderBuffer {
 public:
  explicit ReorderBuffer(int depth_flits) : room_flits_(depth_flits) {}

  /// Returns the packets before it whose loss it is the first to show. A duplicate is dropped, and so is one
  /// that has to wait and finds no room; a later packet or marker shows that loss.
  Gap add(const Packet& packet, std::uint32_t sequence) {
    const std::uint32_t position = position_of(sequence);
    const bool is_duplicate = is_past(position) || (position < places_.size() && places_[position]);
    if (is_duplicate || (position > 0 && packet.wire_flits() > room_flits_)) return {};
    const auto known = static_cast<std::uint32_t>(places_.size());
    if (position >= known) places_.resize(position + 1);
    places_[position] = packet;
    room_flits_ -= packet.wire_flits();
    return position > known ? Gap{sequence_at(known), position - known} : Gap{};
  }

  /// The next packet in order, if it has come.
  std::optional<Packet> pop() {
    if (places_.empty() || !places_.front()) return std::nullopt;
    std::optional<Packet> next = std::move(places_.front());
    places_.pop_front();
    first_sequence_ = sequence_at(1);
    room_flits_ += next.value_or(Packet{}).wire_flits();
    return next;
  }

  /// A marker has said that all before `sequence` were sent.
  std::vector<Gap> gaps_before(std::uint32_t sequence) {
    const std::uint32_t end = position_of(sequence);
    if (is_past(end)) return {};
    if (end > places_.size()) places_.resize(end);
    std::vector<Gap> gaps;
    for (std::uint32_t position = 0; position < end; ++position) {
      if (places_[position]) continue;
      if (position == 0 || places_[position - 1]) gaps.push_back({sequence_at(position), 0});
      ++gaps.back().packets;
    }
    return gaps;
  }

 private:
  static bool is_past(std::uint32_t position) { return position > kWideSequenceMask / 2; }
  std::uint32_t position_of(std::uint32_t sequence) const {
    return (sequence - first_sequence_) & kWideSequenceMask;
  }
  std::uint32_t sequence_at(std::uint32_t position) const {
    return (first_sequence_ + position) & kWideSequenceMask;
  }

  std::deque<std::optional<Packet>> places_;
  std::uint32_t first_sequence_ = 0;
  int room_flits_;
};

}  // namespace nvlsim
