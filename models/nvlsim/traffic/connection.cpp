#include "nvlsim/traffic/connection.h"

#include <cstring>
#include <utility>

#include "nvlsim/protocol/spray.h"

namespace nvlsim {
namespace {

/// A bare signal counts as one byte, so that it too has to arrive.
std::int64_t counted(std::int64_t bytes) { return std::max<std::int64_t>(1, bytes); }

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

}  // namespace

Connection::Connection(Endpoint& source, Opcode opcode, DeviceId target, std::span<const DeviceId> receivers)
    : source_(source), opcode_(opcode), target_(target), arrived_(receivers.size()) {
  if (!is_collective(opcode)) return;
  receiver_of_.resize(source.config().endpoints, -1);
  for (int receiver = 0; receiver < std::ssize(receivers); ++receiver)
    receiver_of_[index(receivers[receiver])] = receiver;
}

void Connection::send(Piece piece, Time now) {
  line_.push(std::move(piece));
  serve_line(now);
}

void Connection::on_access_issued(Time now) {
  packetizer_busy_ = false;
  serve_line(now);
}

/// Both calls in the loop may come back here.
void Connection::serve_line(Time now) {
  if (std::exchange(serving_line_, true)) return;
  while (!line_.empty() && !std::exchange(packetizer_busy_, true)) {
    const Piece piece = std::move(line_.front());
    line_.pop();
    submit(piece, now);
    piece.owner->on_taken(piece, now);
  }
  serving_line_ = false;
}

void Connection::submit(const Piece& piece, Time now) {
  constexpr std::uint8_t kFlag = 1;
  const TransferGraph& graph = piece.owner->graph();
  const std::int64_t bytes = graph.lines.on_wire(piece.bytes);
  const std::uint64_t room = (counted(bytes) + kSprayBlockBytes - 1) / kSprayBlockBytes * kSprayBlockBytes;
  const std::uint64_t until_wrap = kPageBytes - next_position_ % kPageBytes;
  if (room > until_wrap) next_position_ += until_wrap;
  Slot& slot = slots_.append();
  slot.piece = piece;
  slot.position = std::exchange(next_position_, next_position_ + room);
  slot.wire_bytes = bytes;
  slot.missing_bytes.assign(arrived_.size(), counted(bytes));
  std::uint8_t* data = piece.source_data;
  if (data != nullptr && graph.lines.have_flags()) {
    slot.flagged_data.assign(bytes, kFlag);
    data = slot.flagged_data.data();
    for_each_run(graph.lines, piece.bytes, 0, bytes,
                 [&](std::int64_t payload, std::int64_t wire, std::int64_t length) {
                   std::memcpy(data + wire, piece.source_data + payload, length);
                 });
  }
  source_.submit({.opcode = opcode_,
                  .target = target_,
                  .address = slot.position % kPageBytes,
                  .bytes = bytes,
                  .packet_bytes = graph.packet_bytes,
                  .data = data,
                  .always_masked = graph.always_masked,
                  .more_follows = piece.more_follows,
                  .listener = this},
                 now);
}

PayloadRef Connection::serve(const Packet& packet, DeviceId at, Time now) {
  const int receiver = receiver_of_.empty() ? 0 : receiver_of_[index(at)];
  Slot* slot = slot_at(packet.address);
  if (slot == nullptr || receiver < 0) return nullptr;
  const auto offset = static_cast<std::int64_t>(packet.address - slot->position % kPageBytes);
  const Piece& piece = slot->piece;
  if (offset >= counted(slot->wire_bytes)) return nullptr;

  if (!carries_data(opcode_)) {
    const std::uint8_t* data = piece.owner->data_at(piece, receiver);
    if (data == nullptr) return nullptr;
    // A read asks for whole flits.
    PayloadRef answer = new Payload;
    std::memcpy(answer->bytes.data(), data + offset,
                std::min<std::int64_t>(packet.bytes, piece.bytes - offset));
    return answer;
  }
  if (offset + packet.bytes > slot->wire_bytes) return nullptr;
  if (std::uint8_t* data = packet.payload ? piece.owner->data_at(piece, receiver) : nullptr) {
    const std::uint8_t* written = &packet.payload->bytes[packet.offset_in_flit()];
    const std::uint8_t kept = piece.adds ? 0xFF : 0;
    for_each_run(piece.owner->graph().lines, piece.bytes, offset, offset + packet.bytes,
                 [&](std::int64_t payload, std::int64_t wire, std::int64_t length) {
                   for (std::int64_t n = 0; n < length; ++n)
                     data[payload + n] =
                         static_cast<std::uint8_t>((data[payload + n] & kept) + written[wire - offset + n]);
                 });
  }
  slot->missing_bytes[receiver] -= counted(packet.bytes);
  for (std::uint32_t& arrived = arrived_[receiver];
       arrived - answered_ < slots_.size() && slots_[arrived - answered_].missing_bytes[receiver] <= 0;) {
    const Piece whole = slots_[arrived++ - answered_].piece;
    whole.owner->on_arrived(whole, receiver, now);
  }
  return nullptr;
}

void Connection::on_access_done(std::uint64_t /*cookie*/, Time now) {
  const Piece done = std::move(slots_.front().piece);
  slots_.pop();
  ++answered_;
  done.owner->on_answered(done, now);
}

/// Null for an address that damage has made up, or that a read asks for again after its piece is done.
Connection::Slot* Connection::slot_at(std::uint64_t address) {
  if (slots_.empty() || address >= kPageBytes) return nullptr;
  const std::uint64_t oldest = slots_.front().position;
  const std::uint64_t position = oldest + (address - oldest) % kPageBytes;
  std::uint32_t first = 0;
  for (std::uint32_t count = slots_.size(); count > 1; count -= count / 2) {
    if (slots_[first + count / 2].position <= position) first += count / 2;
  }
  return position / kPageBytes == slots_[first].position / kPageBytes ? &slots_[first] : nullptr;
}

}  // namespace nvlsim
