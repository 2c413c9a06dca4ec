#include "nvlsim/traffic/connection.h"

#include <cstring>
#include <utility>

#include "nvlsim/protocol/spray.h"

namespace nvlsim {
namespace {

constexpr std::int32_t kMostPieceBytes = kPageBytes - 1;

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
    : opcode_(opcode), target_(target), source_(source), other_receivers_(receivers.size() - 1) {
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
  const Receipt receipt{std::exchange(next_position_, next_position_ + room),
                        static_cast<std::int32_t>(bytes),
                        static_cast<std::int32_t>(counted(bytes)) & kMostPieceBytes, piece.ends_chunk};
  newest_room_ = static_cast<std::uint32_t>(room);
  first_receiver_.receipts.push(receipt);
  for (Receiver& receiver : other_receivers_) receiver.receipts.push(receipt);
  Slot& slot = slots_.append();
  slot.piece = piece;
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
                  .address = receipt.position % kPageBytes,
                  .bytes = bytes,
                  .packet_bytes = graph.packet_bytes,
                  .data = data,
                  .always_masked = graph.always_masked,
                  .more_follows = piece.more_follows,
                  .listener = this},
                 now);
}

PayloadRef Connection::serve(const Packet& packet, DeviceId at, Time now) {
  const int number = is_collective(opcode_) ? receiver_of_[index(at)] : 0;
  if (number < 0) return nullptr;
  Receiver& receiver = receiver_at(number);
  const std::optional<std::uint32_t> slot = slot_at(receiver, packet.address);
  if (!slot) return nullptr;
  Receipt& receipt = receiver.receipts[*slot];
  const auto offset = static_cast<std::int64_t>(packet.address - receipt.position % kPageBytes);
  if (offset >= counted(receipt.wire_bytes)) return nullptr;
  if (!carries_data(opcode_)) return read(slots_[*slot], packet, number, offset);
  if (offset + packet.bytes > receipt.wire_bytes) return nullptr;

  if (packet.payload) write(slots_[*slot], packet, number, offset);
  receipt.missing_bytes =
      std::max(0, receipt.missing_bytes - std::max(1, int{packet.bytes})) & kMostPieceBytes;
  while (receiver.whole < receiver.receipts.size() && receiver.receipts[receiver.whole].missing_bytes == 0) {
    if (!receiver.receipts[receiver.whole++].ends_chunk) continue;
    const Piece last = slots_[receiver.whole - 1].piece;
    last.owner->on_chunk_arrived(last, number, now);
  }
  return nullptr;
}

void Connection::foresee_write(const Packet& write, Foresight depth) const {
  if (depth == Foresight::Records) return prefetch<1>(this);
  first_receiver_.receipts.prefetch_at(first_receiver_.whole);
  first_receiver_.receipts.prefetch_at(likely_slot(first_receiver_, write.address));
}

PayloadRef Connection::read(const Slot& slot, const Packet& packet, int receiver, std::int64_t offset) {
  const Piece& piece = slot.piece;
  const std::uint8_t* data = piece.owner->data_at(piece, receiver);
  if (data == nullptr) return nullptr;
  // A read asks for whole flits.
  PayloadRef answer = new Payload;
  std::memcpy(answer->bytes.data(), data + offset,
              std::min<std::int64_t>(packet.bytes, piece.bytes - offset));
  return answer;
}

void Connection::write(const Slot& slot, const Packet& packet, int receiver, std::int64_t offset) {
  const Piece& piece = slot.piece;
  std::uint8_t* data = piece.owner->data_at(piece, receiver);
  if (data == nullptr) return;
  const std::uint8_t* written = &packet.payload->bytes[packet.offset_in_flit()];
  const std::uint8_t kept = piece.adds ? 0xFF : 0;
  for_each_run(piece.owner->graph().lines, piece.bytes, offset, offset + packet.bytes,
               [&](std::int64_t payload, std::int64_t wire, std::int64_t length) {
                 for (std::int64_t n = 0; n < length; ++n)
                   data[payload + n] =
                       static_cast<std::uint8_t>((data[payload + n] & kept) + written[wire - offset + n]);
               });
}

void Connection::on_access_done(std::uint64_t /*cookie*/, Time now) {
  const Piece done = std::move(slots_.front().piece);
  slots_.pop();
  for (int number = 0; number <= std::ssize(other_receivers_); ++number) {
    Receiver& receiver = receiver_at(number);
    receiver.receipts.pop();
    --receiver.whole;
  }
  done.owner->on_answered(done, now);
}

/// It is right if the pieces from that one on are all of a size, as they mostly are. It need not exist.
std::uint32_t Connection::likely_slot(const Receiver& receiver, std::uint64_t address) const {
  const auto bytes_behind = static_cast<std::uint32_t>((next_position_ - 1 - address) % kPageBytes);
  return receiver.receipts.size() - 1 - bytes_behind / newest_room_;
}

/// None for an address that damage has made up, or that a read asks for again after its piece is done.
std::optional<std::uint32_t> Connection::slot_at(const Receiver& receiver, std::uint64_t address) const {
  const Ring<Receipt>& receipts = receiver.receipts;
  if (receipts.empty() || address >= kPageBytes) return std::nullopt;
  for (const std::uint32_t guess : {receiver.whole, likely_slot(receiver, address)}) {
    if (guess < receipts.size() && address - receipts[guess].position % kPageBytes <
                                       static_cast<std::uint64_t>(receipts[guess].wire_bytes))
      return guess;
  }
  const std::uint64_t oldest = receipts.front().position;
  const std::uint64_t position = oldest + (address - oldest) % kPageBytes;
  std::uint32_t first = 0;
  for (std::uint32_t count = receipts.size(); count > 1; count -= count / 2) {
    if (receipts[first + count / 2].position <= position) first += count / 2;
  }
  return position / kPageBytes == receipts[first].position / kPageBytes ? std::optional(first) : std::nullopt;
}

}  // namespace nvlsim
