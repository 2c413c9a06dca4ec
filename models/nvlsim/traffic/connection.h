// The chunks on their way from one source to one target, or to a group. As in NCCL, they are laid one after
// another in a circular buffer at the target, which here is the first page of its addresses. Both ends know
// the layout, so a packet's address tells the target which chunk it belongs to.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "nvlsim/gpu/endpoint.h"

namespace nvlsim {

struct Chunk;

class ChunkOwner {
 public:
  virtual ~ChunkOwner() = default;
  /// At a receiver, which has this chunk and all before it.
  virtual void on_arrived(const Chunk& chunk, int receiver, Time now) = 0;
  /// At the source: every packet has been answered.
  virtual void on_answered(const Chunk& chunk, Time now) = 0;
  /// Where the chunk lies in a receiver's buffer; null without real data.
  virtual std::uint8_t* data_at(const Chunk& chunk, int receiver) = 0;
};

struct Chunk {
  std::shared_ptr<ChunkOwner> owner;
  std::uint32_t transfer;
  std::int64_t bytes;
  std::int64_t target_offset;
  bool adds;
};

class Connection final : private AccessListener {
 public:
  /// `receivers` are numbered in their order.
  Connection(Endpoint& source, Opcode opcode, DeviceId target, std::span<const DeviceId> receivers);

  void send(Chunk chunk, std::uint8_t* source_data, int packet_bytes, Time now);
  /// Serves one of this connection's packets at a receiver. Returns the data for a reducing read.
  PayloadRef serve(const Packet& packet, DeviceId at, Time now);

 private:
  struct Slot {
    Chunk chunk;
    std::uint64_t position;                   // in the circular buffer, without wrapping
    std::vector<std::int64_t> missing_bytes;  // by receiver
  };

  void on_access_done(std::uint64_t cookie, Time now) override;
  Slot* slot_at(std::uint64_t address);

  Endpoint& source_;
  Opcode opcode_;
  DeviceId target_;
  std::vector<int> receiver_of_;  // by endpoint, for a group
  Ring<Slot> slots_;
  std::uint64_t next_position_ = 0;
  std::uint32_t answered_ = 0;
  std::vector<std::uint32_t> arrived_;  // by receiver
};

}  // namespace nvlsim
