#include "nvlsim/traffic/connection.h"

#include <cstring>

#include "nvlsim/protocol/spray.h"

namespace nvlsim {
namespace {

/// A bare signal counts as one byte, so that it too has to arrive.
std::int64_t counted(std::int64_t bytes) { return std::max<std::int64_t>(1, bytes); }

}  // namespace

Connection::Connection(Endpoint& source, Opcode opcode, DeviceId target, std::span<const DeviceId> receivers)
    : source_(source), opcode_(opcode), target_(target), arrived_(receivers.size()) {
  if (!is_collective(opcode)) return;
  receiver_of_.resize(source.config().endpoints, -1);
  for (int receiver = 0; receiver < std::ssize(receivers); ++receiver)
    receiver_of_[index(receivers[receiver])] = receiver;
}

void Connection::send(Chunk chunk, std::uint8_t* source_data, int packet_bytes, Time now) {
  const std::int64_t bytes = chunk.bytes;
  const std::uint64_t room = (counted(bytes) + kSprayBlockBytes - 1) / kSprayBlockBytes * kSprayBlockBytes;
  const std::uint64_t until_wrap = kPageBytes - next_position_ % kPageBytes;
  if (room > until_wrap) next_position_ += until_wrap;
  Slot& slot = slots_.append();
  slot.chunk = std::move(chunk);
  slot.position = std::exchange(next_position_, next_position_ + room);
  slot.missing_bytes.assign(arrived_.size(), counted(bytes));
  source_.submit({.opcode = opcode_,
                  .target = target_,
                  .address = slot.position % kPageBytes,
                  .bytes = bytes,
                  .packet_bytes = packet_bytes,
                  .data = source_data,
                  .listener = this},
                 now);
}

PayloadRef Connection::serve(const Packet& packet, DeviceId at, Time now) {
  const int receiver = receiver_of_.empty() ? 0 : receiver_of_[index(at)];
  Slot* slot = slot_at(packet.address);
  if (slot == nullptr || receiver < 0) return nullptr;
  const auto offset = static_cast<std::int64_t>(packet.address - slot->position % kPageBytes);
  if (offset + packet.bytes > slot->chunk.bytes) return nullptr;

  if (opcode_ == Opcode::ReducingRead) {
    const std::uint8_t* data = slot->chunk.owner->data_at(slot->chunk, receiver);
    if (data == nullptr) return nullptr;
    PayloadRef term = new Payload;
    std::memcpy(term->bytes.data(), data + offset, packet.bytes);
    return term;
  }
  if (std::uint8_t* data = packet.payload ? slot->chunk.owner->data_at(slot->chunk, receiver) : nullptr) {
    const std::uint8_t* written = &packet.payload->bytes[packet.offset_in_flit()];
    const std::uint8_t kept = slot->chunk.adds ? 0xFF : 0;
    for (int n = 0; n < packet.bytes; ++n)
      data[offset + n] = static_cast<std::uint8_t>((data[offset + n] & kept) + written[n]);
  }
  slot->missing_bytes[receiver] -= counted(packet.bytes);
  for (std::uint32_t& arrived = arrived_[receiver];
       arrived - answered_ < slots_.size() && slots_[arrived - answered_].missing_bytes[receiver] <= 0;) {
    const Chunk whole = slots_[arrived++ - answered_].chunk;
    whole.owner->on_arrived(whole, receiver, now);
  }
  return nullptr;
}

void Connection::on_access_done(std::uint64_t /*cookie*/, Time now) {
  const Chunk done = std::move(slots_.front().chunk);
  slots_.pop();
  ++answered_;
  done.owner->on_answered(done, now);
}

/// Null for an address that damage has made up, or that a read asks for again after its chunk is done.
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
