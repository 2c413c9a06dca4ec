// The initiator's side of remote memory. It cuts requests into pieces of one packet, posts the writes, and
// serves a CPU's reads from its cache. Sprayed packets pass each other, so a piece that touches the same
// bytes as an earlier one, where either changes them, waits until that one has been served.
#pragma once

#include <deque>
#include <list>
#include <memory>
#include <unordered_map>

#include "nvlsim/hardware/memory/home.h"

namespace nvlsim {

class MemoryAgent {
 public:
  /// Enough to keep 1 TB/s busy for a round trip of 1 us.
  static constexpr int kMostOpenPieces = 8192;

  MemoryAgent(DeviceId id, Caching caching, int packet_bytes, EndpointCore& core, Home& home,
              LineCache& cache);

  /// Requests wait until then.
  void on_links_trained(Time now);
  /// A write is done once its last piece has been taken in. A flush is done once every earlier write and
  /// atomic has been served, and holds up the requests behind it.
  void submit(MemoryRequest request, Time now);

 private:
  struct Transfer {
    MemoryRequest request;
    std::size_t cut_bytes = 0;
    int unfinished = 1;  // the cutting, and each piece that the initiator waits for
  };

  struct Piece final : AccessListener {
    void on_access_done(std::uint64_t /*cookie*/, Time now) override { agent->finish(*this, now); }
    std::span<std::uint8_t> within(LineCache::Line& line) const {
      return std::span(line).subspan(address % kLineBytes, bytes);
    }

    MemoryAgent* agent;
    std::shared_ptr<Transfer> transfer;  // none for a write
    Opcode opcode;
    std::uint64_t address;
    std::size_t bytes;
    Flit claim;  // bit n: byte n of the line
    bool is_exclusive;
    bool started = false;
    bool fills_cache = false;
    LineCache::Line data{};
    LineCache::Line byte_enables{};
  };

  void admit(Time now);
  void cut_piece(const std::shared_ptr<Transfer>& transfer, Time now);
  void start_unblocked(std::list<Piece>& pieces, Time now);
  void start(Piece& piece, Time now);
  bool hits_cache(Piece& piece);
  void finish(Piece& piece, Time now);

  DeviceId id_;
  Caching caching_;
  int packet_bytes_;
  EndpointCore& core_;
  Home& home_;
  LineCache& cache_;
  bool trained_ = false;
  std::deque<std::shared_ptr<Transfer>> waiting_;
  std::unordered_map<std::uint64_t, std::list<Piece>> open_;  // by line, the oldest first
  int open_pieces_ = 0;
  int open_changes_ = 0;  // the writes and atomics among them
};

}  // namespace nvlsim
