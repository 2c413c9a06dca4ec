#include "nvlsim/hardware/memory/memory_agent.h"

#include <algorithm>

namespace nvlsim {
namespace {

using Kind = MemoryRequest::Kind;

constexpr Flit kWholeLine = ~Flit{0};
static_assert(kLineBytes == kFlitBits, "a claim has a bit for each byte of a line");

Opcode opcode_for(Kind kind) {
  if (kind == Kind::AtomicAdd) return Opcode::AtomicAdd;
  return kind == Kind::Write ? Opcode::Write : Opcode::Read;
}

}  // namespace

MemoryAgent::MemoryAgent(DeviceId id, Caching caching, int packet_bytes, EndpointCore& core, Home& home,
                         LineCache& cache)
    : id_(id),
      caching_(caching),
      packet_bytes_(std::min(packet_bytes, kLineBytes)),
      core_(core),
      home_(home),
      cache_(cache) {}

void MemoryAgent::on_links_trained(Time now) {
  trained_ = true;
  admit(now);
}

void MemoryAgent::submit(MemoryRequest request, Time now) {
  waiting_.push_back(std::make_shared<Transfer>(Transfer{std::move(request)}));
  admit(now);
}

void MemoryAgent::admit(Time now) {
  for (; trained_ && !waiting_.empty(); waiting_.pop_front()) {
    Transfer& transfer = *waiting_.front();
    const MemoryRequest& request = transfer.request;
    const DeviceId owner = owner_of(request.address);
    if (request.kind == Kind::Flush) {
      if (open_changes_ > 0) return;
    } else if (transfer.cut_bytes == 0 && owner != id_ && !core_.reaches(owner)) {
      request.done(Outcome::OutOfReach, now);
      continue;
    }
    while (transfer.cut_bytes < request.data.size()) {
      if (open_pieces_ == kMostOpenPieces) return;
      cut_piece(waiting_.front(), now);
    }
    if (--transfer.unfinished == 0) request.done(Outcome::Done, now);
  }
}

void MemoryAgent::cut_piece(const std::shared_ptr<Transfer>& transfer, Time now) {
  const MemoryRequest& request = transfer->request;
  const Opcode opcode = request.kind == MemoryRequest::Kind::Write ? Opcode::Write : Opcode::Read;
  std::size_t first = transfer->cut_bytes;
  std::size_t end = first + packet_span(opcode, request.address + first,
                                        std::ssize(request.data.subspan(first)), packet_bytes_);
  transfer->cut_bytes = end;
  // On the wire, a packet's span runs from its first enabled byte to its last.
  while (first < end && !request.enables(first)) ++first;
  while (first < end && !request.enables(end - 1)) --end;
  if (first == end) return;

  const std::uint64_t address = request.address + first;
  std::list<Piece>& pieces = open_[line_of(address)];
  Piece& piece = pieces.emplace_back();
  piece.agent = this;
  piece.opcode = opcode_for(request.kind);
  piece.address = address;
  piece.bytes = end - first;
  for (std::size_t byte = first, at = address % kLineBytes; byte < end; ++byte, ++at) {
    if (!request.enables(byte)) continue;
    piece.claim |= Flit{1} << at;
    piece.byte_enables[at] = kEnabled;
    if (request.kind == Kind::Write) piece.data[at] = request.data[byte];
    if (request.kind == Kind::AtomicAdd)
      piece.data[at] = static_cast<std::uint8_t>(request.addend >> 8 * byte);
  }
  // A read through the cache takes the line for itself, so that one fill serves the reads behind it.
  const bool through_cache = request.kind == Kind::Read && caching_.applies(id_, owner_of(address));
  if (through_cache) piece.claim = kWholeLine;
  piece.is_exclusive = through_cache || request.kind != Kind::Read;
  if (request.kind != Kind::Write) {
    piece.transfer = transfer;
    ++transfer->unfinished;
  }
  ++open_pieces_;
  open_changes_ += carries_data(piece.opcode) ? 1 : 0;
  start_unblocked(pieces, now);
}

void MemoryAgent::start_unblocked(std::list<Piece>& pieces, Time now) {
  Flit claimed = 0;
  Flit claimed_exclusively = 0;
  for (Piece& piece : pieces) {
    const bool blocked = (piece.claim & (piece.is_exclusive ? claimed : claimed_exclusively)) != 0;
    if (!piece.started && !blocked) start(piece, now);
    claimed |= piece.claim;
    if (piece.is_exclusive) claimed_exclusively |= piece.claim;
    if (claimed_exclusively == kWholeLine) return;
  }
}

void MemoryAgent::start(Piece& piece, Time now) {
  piece.started = true;
  const DeviceId owner = owner_of(piece.address);
  // Deferred, as the caller is walking the list that finish() changes.
  const auto served_here = [this, &piece](Time served) {
    core_.defer(served, [this, &piece](Time then) { finish(piece, then); });
  };
  if (caching_.applies(id_, owner) && hits_cache(piece)) return served_here(now);

  const std::uint64_t offset = offset_of(piece.fills_cache ? line_of(piece.address) : piece.address);
  const std::span<std::uint8_t> data = piece.fills_cache ? piece.data : piece.within(piece.data);
  std::span<std::uint8_t> enables = piece.within(piece.byte_enables);
  if (piece.opcode != Opcode::Write || std::ranges::count(enables, 0) == 0) enables = {};
  if (owner == id_) {
    return home_.submit({piece.opcode, id_, offset, data, {enables.begin(), enables.end()}, served_here},
                        now);
  }
  core_.submit({.opcode = piece.opcode,
                .target = owner,
                .address = kFirstPacketAddress + offset,
                .bytes = std::ssize(data),
                .packet_bytes = packet_bytes_,
                .data = data.data(),
                .byte_enables = enables.data(),
                .listener = &piece},
               now);
}

/// Only a read can hit. A write goes through the cache, and an atomic around it.
bool MemoryAgent::hits_cache(Piece& piece) {
  const std::uint64_t line = line_of(piece.address);
  LineCache::Line* copy = cache_.find(line);
  if (piece.opcode == Opcode::Read) {
    piece.fills_cache = copy == nullptr;
    if (piece.fills_cache) {
      cache_.await(line);
    } else {
      piece.data = *copy;
    }
    return !piece.fills_cache;
  }
  if (piece.opcode == Opcode::AtomicAdd) {
    cache_.give_up(line);
  } else if (copy != nullptr) {
    for (int at = 0; at < kLineBytes; ++at) {
      if (piece.byte_enables[at] != 0) (*copy)[at] = piece.data[at];
    }
  }
  return false;
}

void MemoryAgent::finish(Piece& piece, Time now) {
  const std::uint64_t line = line_of(piece.address);
  if (piece.fills_cache) cache_.fill(line, piece.data);
  if (piece.transfer) {
    const MemoryRequest& request = piece.transfer->request;
    for (int at = 0; at < kLineBytes; ++at) {
      if (piece.byte_enables[at] != 0) request.data[line + at - request.address] = piece.data[at];
    }
    if (--piece.transfer->unfinished == 0) request.done(Outcome::Done, now);
  }
  --open_pieces_;
  open_changes_ -= carries_data(piece.opcode) ? 1 : 0;

  std::list<Piece>& pieces = open_[line];
  pieces.erase(std::ranges::find_if(pieces, [&](const Piece& other) { return &other == &piece; }));
  if (pieces.empty()) {
    open_.erase(line);
  } else {
    start_unblocked(pieces, now);
  }
  admit(now);
}

}  // namespace nvlsim
