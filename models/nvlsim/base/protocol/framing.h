// How packets and control messages lie on a link's lanes.
//
// Time on a link goes in slots. In NVLink's own format a slot is a flit, and a packet's CRC comes with the
// next header. In any other a slot is a byte, and a CRC ends the packet, the flit or the frame that it
// covers.
#pragma once

#include <string_view>

#include "nvlsim/base/core/parameters.h"
#include "nvlsim/base/protocol/frame.h"

namespace nvlsim {

/// The first key by which a link departs from the format of flit_codec.h; empty if none does.
std::string_view key_outside_nvlink_format(const LinkParameters& link);
inline bool has_nvlink_format(const LinkParameters& link) { return key_outside_nvlink_format(link).empty(); }

struct SlotRange {
  std::int64_t first;
  std::int64_t end;
};

class Framing {
 public:
  explicit Framing(const LinkParameters& link) : is_nvlink_(has_nvlink_format(link)), sizes_(link.framing) {}

  bool is_nvlink() const { return is_nvlink_; }
  int slot_bytes() const { return is_nvlink_ ? kFlitBytes : 1; }
  const FramingParameters& sizes() const { return sizes_; }

  /// The packet's own: its header and data, without what the flits and frames around it add.
  int packet_bytes(const Packet& packet) const {
    return is_nvlink_ ? packet.wire_flits() * kFlitBytes : laid_out_bytes(packet);
  }
  int longest_packet_bytes() const;
  /// What each packet takes of the wire in an unbroken stream of its like.
  double stream_bytes(const Packet& packet) const;
  /// The longest that a sender can be busy with one packet.
  int longest_burst_bytes() const;
  /// How much a CRC may cover beyond the packet whose fate it decides.
  int shared_bytes() const;

  /// The slot after the frame's last.
  std::int64_t end_of(const Frame& frame) const {
    if (is_nvlink_) return frame.slot + frame.flits();
    return end_of(frame.slot, frame.link.kind == FrameKind::Packet ? &frame.packet : nullptr,
                  frame.link.shares_frame);
  }

  // Where a slot is a byte:

  /// `packet` is null for a control message.
  std::int64_t end_of(std::int64_t first, const Packet* packet, bool shares_frame) const;
  /// The first slot from `slot` on in which something new can begin.
  std::int64_t first_free(std::int64_t slot) const;
  SlotRange whole_flits(SlotRange slots) const;

 private:
  int laid_out_bytes(const Packet& packet) const;
  int usable_bytes() const { return sizes_.flit_bytes - sizes_.flit_overhead_bytes; }

  bool is_nvlink_;
  FramingParameters sizes_;
};

}  // namespace nvlsim
