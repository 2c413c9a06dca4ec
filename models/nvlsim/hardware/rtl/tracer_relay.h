#pragma once

#include <array>
#include <vector>

#include "nvlsim/base/protocol/frame.h"

namespace nvlsim {

/// Carries the scoreboard's labels round the RTL, which has no wires for them.
class TracerRelay {
 public:
  /// The RTL has taken a packet from the core.
  void taken(Tracer tracer) { by_sequence_[taken_++ % kSequences] = tracer; }

  /// The RTL has sent a frame, which gets its label back. True for a packet's first time on the line.
  bool sent(Frame& frame) {
    if (frame.link.kind == FrameKind::Marker) next_sequence_ = frame.link.next_sequence;
    if (frame.link.kind != FrameKind::Packet) return false;
    const std::uint32_t sequence = next_sequence_++ % kSequences;
    frame.packet.tracer = by_sequence_[sequence];
    const bool is_new = sequence == sent_ % kSequences;
    sent_ += is_new ? 1 : 0;
    return is_new;
  }

  /// The RTL has been given a packet's header.
  void heard(Flit header, Tracer tracer) { recent_[heard_++ % recent_.size()] = {route_of(header), tracer}; }

  /// The label of a header that the RTL passes to the core.
  Tracer arrived(Flit header) const {
    for (std::size_t age = 1; age <= recent_.size(); ++age) {
      const auto& [route, tracer] = recent_[(heard_ - age) % recent_.size()];
      if (route == route_of(header)) return tracer;
    }
    return {};
  }

 private:
  static constexpr std::uint32_t kSequences = 1 << kSequenceBits;

  /// Address, tag, target and source.
  static std::uint64_t route_of(Flit header) { return static_cast<std::uint64_t>(header >> 68); }

  std::vector<Tracer> by_sequence_{kSequences};
  std::uint32_t taken_ = 0;
  std::uint32_t sent_ = 0;
  std::uint32_t next_sequence_ = 0;
  /// More than any receiver's pipeline holds.
  std::array<std::pair<std::uint64_t, Tracer>, 64> recent_{};
  std::size_t heard_ = 0;
};

}  // namespace nvlsim
