#pragma once

#include <algorithm>

#include "nvlsim/base/protocol/framing.h"

namespace nvlsim {

/// Where a slot is a byte: finds each packet or control message its place on the wire, and packs the packets
/// that follow each other to one target into a frame.
class Framer {
 public:
  struct Place {
    SlotRange slots;
    bool shares_frame;
    int framing_bytes;  // all that it took of the wire, but for the packet's own bytes
  };

  explicit Framer(const Framing& framing) : framing_(framing) {}

  /// The slots count from 0 again.
  void restart() { *this = Framer(framing_); }

  /// In `from` or as soon after as it can begin. `packet` is null for a control message.
  Place place(FrameKind kind, const Packet* packet, std::int64_t from) {
    const bool stays_in_frame = from == end_ && has_open_frame_ &&
                                (packet != nullptr ? may_share(*packet) : kind != FrameKind::Marker);
    const std::int64_t padding = stays_in_frame ? 0 : std::max<std::int64_t>(0, padded_end_ - end_);
    const std::int64_t first = stays_in_frame ? from : framing_.first_free(std::max(from, padded_end_));
    if (!stays_in_frame) open_frame(packet, first);
    data_packets_ += packet != nullptr && packet->data_flits > 0 ? 1 : 0;
    end_ = framing_.end_of(first, packet, stays_in_frame);
    const int own_bytes = packet != nullptr ? framing_.packet_bytes(*packet) : 0;
    return {{first, end_},
            stays_in_frame && packet != nullptr,
            static_cast<int>(padding + end_ - first - own_bytes)};
  }

 private:
  /// Control messages that have slipped into the frame count towards its length.
  bool may_share(const Packet& packet) const {
    return packet.target == target_ &&
           framing_.end_of(end_, &packet, true) <= frame_start_ + framing_.shared_bytes() &&
           (packet.data_flits == 0 || data_packets_ < framing_.sizes().frame.data_packets);
  }

  void open_frame(const Packet* packet, std::int64_t first) {
    has_open_frame_ = packet != nullptr && framing_.sizes().packing == Packing::Frames;
    frame_start_ = padded_end_ = first;
    data_packets_ = 0;
    if (!has_open_frame_) return;
    target_ = packet->target;
    padded_end_ += framing_.sizes().frame.min_bytes;
  }

  Framing framing_;
  std::int64_t end_ = 0;  // of what was placed last
  bool has_open_frame_ = false;
  std::int64_t frame_start_ = 0;
  std::int64_t padded_end_ = 0;
  DeviceId target_{};
  int data_packets_ = 0;
};

}  // namespace nvlsim
