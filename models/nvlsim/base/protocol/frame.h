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
  RetryRequest,  // a NACK: an idle flit that asks for what was rejected
  Training,      // a message in safe mode; the flits have stopped
  Sync,          // the flits start, in the format of its message
};

/// A virtual channel's header credits or data credits: vc * 2 + is_data.
using CreditPool = std::uint8_t;
constexpr int kMaxCreditPools = 2 * kMaxVcs;
/// As many as NVLink's header can name.
constexpr int kCreditPools = 2 * kVcs;

/// The widths of the running totals in a header.
constexpr int kSequenceBits = 12;
constexpr int kCreditBits = 13;
/// Descriptors can count further than a real header.
constexpr int kWideSequenceBits = 22;
constexpr std::uint32_t kWideSequenceMask = (1U << kWideSequenceBits) - 1;
constexpr std::uint32_t kWideCreditMask = ~0U >> 1;
/// That one RetryRequest can ask for.
constexpr int kMostMissingPackets = 255;

/// The link layer's part of a header flit. ACKs and credits are running totals, so a later header makes up
/// for a lost one.
struct LinkHeader {
  FrameKind kind = FrameKind::Idle;
  bool stomp = false;  // the packet before this header is void
  std::array<CreditPool, 2> pools{};
  std::array<std::uint32_t, 2> freed{};
  std::uint32_t ack = 0;  // packets accepted so far
  /// In a marker. Under selective retry also a packet's own number, and the first that a NACK asks for.
  std::uint32_t next_sequence : kWideSequenceBits = 0;
  std::uint32_t missing_packets : 8 = 0;  // in such a NACK
  bool is_replay : 1 = false;     // a marker follows an error, as opposed to only restarting the count
  bool shares_frame : 1 = false;  // the packet is packed behind others, under their frame's header

  /// How many of `pools` and `freed` it has room for.
  int credit_reports() const { return kind == FrameKind::Packet ? 1 : 2; }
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
  /// The rate offered and the lanes that the sender's receiver has locked; in Up, those in use.
  LineFormat format;
  /// In every message, Up too, as the partner may have missed all that was said since they last changed.
  LaneMask locked_lanes = 0;
};

/// How long a training message takes to send in safe mode.
constexpr Time kMessageTime = 20 * kNanosecond;

struct Frame {
  Time time = 0;          // when its first bit leaves or, at the far end, when its header has been decoded
  std::int64_t slot = 0;  // its first, counted from the last Sync; see framing.h
  LinkHeader link;
  TrainingMessage message;
  Packet packet;

  bool is_message() const { return link.kind >= FrameKind::Training; }
  int flits() const { return link.kind == FrameKind::Packet ? packet.wire_flits() : 1; }
};

}  // namespace nvlsim
