#pragma once

#include <optional>

#include "nvlsim/base/core/ring.h"
#include "nvlsim/hardware/gpu/access.h"
#include "nvlsim/hardware/traffic/piece.h"

namespace nvlsim {

class JobPart;

/// A target's end of a connection. Real kernels both work the buffer's layout out from the same plan; here
/// the source announces each piece by a message, which always arrives before its packets. A packet's address
/// then tells which piece it belongs to.
class ReceiveBuffer {
 public:
  struct Place {
    std::uint64_t position;  // in the buffer, without wrapping
    std::uint32_t room_bytes;
    std::int32_t wire_bytes;
  };
  struct Contents {
    Piece piece;
    Lines lines;
    std::uint8_t* data;  // where it lies in this member's memory; null without real data
    JobPart* part;       // to tell when it has arrived, or null
  };

  void add(const Place& place, const Contents& contents);
  /// The source has had its answers for the oldest piece.
  void retire();

  /// Returns the data for a read.
  PayloadRef serve(const Packet& packet, Time now);
  void prefetch_write(const Packet& write, PrefetchStage stage) const;

 private:
  struct Slot {
    std::uint64_t position;
    std::int32_t wire_bytes;
    std::int32_t missing_bytes : 31;
    bool is_awaited : 1;
  };

  std::uint32_t likely_slot(std::uint64_t address) const;
  std::optional<std::uint32_t> slot_at(std::uint64_t address) const;
  [[gnu::noinline]] static PayloadRef read(const Contents& contents, const Packet& packet,
                                           std::int64_t offset);
  [[gnu::noinline]] static void write(const Contents& contents, const Packet& packet, std::int64_t offset);

  Ring<Slot> slots_;
  /// How many of the first slots have arrived. It wraps round below zero for reads, and for a piece that
  /// damage has left incomplete.
  std::uint32_t whole_ = 0;
  std::uint32_t newest_room_bytes_ = 1;
  std::uint64_t end_position_ = 0;
  Ring<Contents> contents_;  // one for each slot, and seldom needed
};

}  // namespace nvlsim
