// What one end of a link puts on its lanes. Plain idle flits fill the time between frames, and are never
// built.
#pragma once

#include <array>
#include <cstdint>

#include "nvlsim/base/core/time.h"
#include "nvlsim/base/protocol/line_format.h"
#include "nvlsim/base/protocol/packet.h"

namespace nvlsim {

enum class FrameKind : std::uint8_t {
  Idle,  // one flit, sent for its CRC, ACK or credits
  Packet,
  Marker,        // one flit that says which packet comes next
  RetryRequest,  // an idle flit that asks for a rejected codeword
  Training,      // a message in safe mode; the flits have stopped
  Sync,          // the flits start, in the format of its message
};

/// A virtual channel's header credits or data credits: vc * 2 + is_data.
using CreditPool = std::uint8_t;
constexpr int kCreditPools = 2 * kVcs;

/// The widths of the running totals in a header.
constexpr int kSequenceBits = 12;
constexpr int kCreditBits = 13;

/// The link layer's part of a header flit. ACKs and credits are running totals, so a later header makes up
/// for a lost one.
struct LinkHeader {
  FrameKind kind = FrameKind::Idle;
  bool stomp = false;                 // the packet before this header is void
  std::array<CreditPool, 2> pools{};  // a packet's header has room for the first only
  std::array<std::uint32_t, 2> freed{};
  std::uint32_t ack = 0;  // packets accepted so far
  // In a marker:
  std::uint32_t next_sequence : 31 = 0;
  bool is_replay : 1 = false;  // it follows an error, as opposed to only restarting the count
};

enum class MessageKind : std::uint8_t {
  None,
  Hello,
  Peer,
  Offer,
  Pattern,
  Locked,
  Ready,
  Up,
  Retrain,
  Sleep,
  GiveUp
};

struct TrainingMessage {
  MessageKind kind = MessageKind::None;
  LineFormat
      format;  // the rate offered and the lanes that the sender's receiver has locked; in Up, those in use
};

/// How long a training message takes to send in safe mode.
constexpr Time kMessageTime = 20 * kNanosecond;

struct Frame {
  Time time = 0;          // when its first bit leaves or, at the far end, when its header has been decoded
  std::int64_t slot = 0;  // of its first flit, counted from the last Sync
  LinkHeader link;
  TrainingMessage message;
  Packet packet;

  bool is_message() const { return link.kind >= FrameKind::Training; }
  int flits() const { return link.kind == FrameKind::Packet ? packet.wire_flits() : 1; }
};

}  // namespace nvlsim
