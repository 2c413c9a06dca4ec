// The pieces on their way from one source to one target, or to a group. They take turns at the packetizer
// and, as in NCCL, are laid one after another in a circular buffer at the target, which here is the first
// page of its addresses. Both ends know the layout, so a packet's address tells the target which piece it
// belongs to.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "nvlsim/gpu/endpoint.h"

namespace nvlsim {

struct Piece;

class PieceOwner {
 public:
  virtual ~PieceOwner() = default;
  virtual const TransferGraph& graph() const = 0;
  /// At the source: the piece has had its turn, and the next may join the line.
  virtual void on_taken(const Piece& piece, Time now) = 0;
  /// At a receiver, which has this piece, the last of its chunk, and all before it.
  virtual void on_chunk_arrived(const Piece& piece, int receiver, Time now) = 0;
  /// At the source: every packet has been answered.
  virtual void on_answered(const Piece& piece, Time now) = 0;
  /// Where the piece lies in a receiver's buffer; null without real data.
  virtual std::uint8_t* data_at(const Piece& piece, int receiver) = 0;
};

/// A part of a chunk.
struct Piece {
  std::shared_ptr<PieceOwner> owner;
  std::uint32_t transfer;
  std::int64_t chunk;  // counted through all repeats
  std::int64_t bytes;
  std::uint8_t* source_data;
  std::int64_t target_offset;
  bool adds;
  bool ends_chunk;
  bool more_follows;  // without waiting for anybody
};

class alignas(kCacheLineBytes) Connection final : private AccessListener {
 public:
  /// `receivers` are numbered in their order.
  Connection(Endpoint& source, Opcode opcode, DeviceId target, std::span<const DeviceId> receivers);

  void send(Piece piece, Time now);
  /// Serves one of this connection's packets at a receiver. Returns the data for a read.
  PayloadRef serve(const Packet& packet, DeviceId at, Time now);
  void foresee_write(const Packet& write, Foresight depth) const;

 private:
  struct Slot {
    Piece piece;
    std::vector<std::uint8_t> flagged_data;  // real data in a protocol's lines
  };

  /// What one receiver knows of a slot.
  struct Receipt {
    std::uint64_t position;  // in the circular buffer, without wrapping
    std::int32_t wire_bytes;
    std::int32_t missing_bytes : 31;
    bool ends_chunk : 1;
  };

  struct Receiver {
    Ring<Receipt> receipts;  // one for each slot
    /// How many of the first have arrived. It wraps round below zero for reads, and for a piece that damage
    /// has left incomplete.
    std::uint32_t whole = 0;
  };

  void serve_line(Time now);
  void submit(const Piece& piece, Time now);
  void on_access_issued(Time now) override;
  void on_access_done(std::uint64_t cookie, Time now) override;
  std::uint32_t likely_slot(const Receiver& receiver, std::uint64_t address) const;
  std::optional<std::uint32_t> slot_at(const Receiver& receiver, std::uint64_t address) const;
  [[gnu::noinline]] static PayloadRef read(const Slot& slot, const Packet& packet, int receiver,
                                           std::int64_t offset);
  [[gnu::noinline]] static void write(const Slot& slot, const Packet& packet, int receiver,
                                      std::int64_t offset);
  Receiver& receiver_at(int number) { return number == 0 ? first_receiver_ : other_receivers_[number - 1]; }

  // What a receiver touches for every packet:
  Receiver first_receiver_;
  std::uint64_t next_position_ = 0;
  std::uint32_t newest_room_ = 1;  // bytes of the buffer that the last piece took
  Opcode opcode_;
  // The source's:
  DeviceId target_;
  bool packetizer_busy_ = false;
  bool serving_line_ = false;
  Endpoint& source_;
  Ring<Piece> line_;
  Ring<Slot> slots_;
  // For a group:
  std::vector<Receiver> other_receivers_;
  std::vector<int> receiver_of_;  // by endpoint
};

}  // namespace nvlsim
