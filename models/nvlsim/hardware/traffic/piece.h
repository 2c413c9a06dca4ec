// A transfer goes in chunks, and a chunk in pieces. As in NCCL, the pieces from one source lie one after
// another in a circular buffer at the target, which here is the first page of its addresses.
#pragma once

#include <algorithm>
#include <cstdint>

#include "nvlsim/base/protocol/packet.h"
#include "nvlsim/base/protocol/transport.h"

namespace nvlsim {

struct Piece {
  std::uint32_t transfer;
  std::int32_t bytes;
  std::int64_t chunk;  // counted through all repeats
  std::int64_t target_offset;
  bool adds;
  bool ends_chunk;
};

/// Names a circular buffer among those of one endpoint.
struct BufferId {
  TransferKind kind;
  DeviceId source;
  int group;  // 0 unless the transfer is to all
};

constexpr Opcode opcode_of(TransferKind kind) {
  return std::array{Opcode::Write, Opcode::Read, Opcode::MulticastWrite, Opcode::ReducingRead}[index(kind)];
}

/// A bare signal counts as one byte, so that it too has to arrive.
constexpr std::int64_t counted_bytes(std::int64_t bytes) { return std::max<std::int64_t>(1, bytes); }

/// Calls `action(payload offset, wire offset, length)` for the payload among some bytes on the wire.
template <class Action>
void for_each_run(Lines lines, std::int64_t payload_bytes, std::int64_t from, std::int64_t to,
                  Action action) {
  if (!lines.have_flags()) return action(from, from, to - from);
  for (std::int64_t line = from / lines.wire_bytes; line * lines.wire_bytes < to; ++line) {
    const std::int64_t start = line * lines.wire_bytes;
    const std::int64_t held =
        std::min<std::int64_t>(lines.payload_bytes, payload_bytes - line * lines.payload_bytes);
    const std::int64_t first = std::max(from, start);
    const std::int64_t end = std::min(to, start + held);
    if (first < end) action(line * lines.payload_bytes + first - start, first, end - first);
  }
}

}  // namespace nvlsim
