#include "nvlsim/hardware/traffic/receive_buffer.h"

#include <cstring>

#include "nvlsim/hardware/traffic/job_part.h"

namespace nvlsim {
namespace {

constexpr std::int32_t kMostPieceBytes = kPageBytes - 1;

}  // namespace

void ReceiveBuffer::add(const Place& place, const Contents& contents) {
  slots_.push({place.position, place.wire_bytes,
               static_cast<std::int32_t>(counted_bytes(place.wire_bytes)) & kMostPieceBytes,
               contents.part != nullptr});
  contents_.push(contents);
  newest_room_bytes_ = place.room_bytes;
  end_position_ = place.position + place.room_bytes;
}

void ReceiveBuffer::retire() {
  slots_.pop();
  contents_.pop();
  --whole_;
}

PayloadRef ReceiveBuffer::serve(const Packet& packet, Time now) {
  const std::optional<std::uint32_t> number = slot_at(packet.address);
  if (!number) return nullptr;
  Slot& slot = slots_[*number];
  const auto offset = static_cast<std::int64_t>(packet.address - slot.position % kPageBytes);
  if (offset >= counted_bytes(slot.wire_bytes)) return nullptr;
  if (!carries_data(packet.opcode)) return read(contents_[*number], packet, offset);
  if (offset + packet.bytes > slot.wire_bytes) return nullptr;

  if (packet.payload) write(contents_[*number], packet, offset);
  slot.missing_bytes = std::max(0, slot.missing_bytes - std::max(1, int{packet.bytes})) & kMostPieceBytes;
  for (; whole_ < slots_.size() && slots_[whole_].missing_bytes == 0; ++whole_) {
    if (slots_[whole_].is_awaited) contents_[whole_].part->on_arrived(contents_[whole_].piece, now);
  }
  return nullptr;
}

void ReceiveBuffer::prefetch_write(const Packet& write, PrefetchStage stage) const {
  if (stage == PrefetchStage::Records) return prefetch<sizeof *this>(this);
  slots_.prefetch_at(whole_);
  slots_.prefetch_at(likely_slot(write.address));
}

PayloadRef ReceiveBuffer::read(const Contents& contents, const Packet& packet, std::int64_t offset) {
  if (contents.data == nullptr) return nullptr;
  // A read asks for whole flits.
  PayloadRef answer = new Payload(packet.spanned_flits());
  std::memcpy(answer->bytes.data(), contents.data + offset,
              std::min<std::int64_t>(packet.bytes, contents.piece.bytes - offset));
  return answer;
}

void ReceiveBuffer::write(const Contents& contents, const Packet& packet, std::int64_t offset) {
  std::uint8_t* data = contents.data;
  if (data == nullptr) return;
  const std::uint8_t* written = &packet.payload->bytes[packet.data_offset()];
  const std::uint8_t kept = contents.piece.adds ? 0xFF : 0;
  for_each_run(contents.lines, contents.piece.bytes, offset, offset + packet.bytes,
               [&](std::int64_t payload, std::int64_t wire, std::int64_t length) {
                 for (std::int64_t n = 0; n < length; ++n)
                   data[payload + n] =
                       static_cast<std::uint8_t>((data[payload + n] & kept) + written[wire - offset + n]);
               });
}

/// It is right if the pieces from that one on are all of a size, as they mostly are. It need not exist.
std::uint32_t ReceiveBuffer::likely_slot(std::uint64_t address) const {
  const auto bytes_behind = static_cast<std::uint32_t>((end_position_ - 1 - address) % kPageBytes);
  return slots_.size() - 1 - bytes_behind / newest_room_bytes_;
}

/// None for an address that damage has made up, or that a read asks for again after its piece is done.
std::optional<std::uint32_t> ReceiveBuffer::slot_at(std::uint64_t address) const {
  if (slots_.empty() || address >= kPageBytes) return std::nullopt;
  const auto holds_it = [&](std::uint32_t number) {
    return number < slots_.size() && address - slots_[number].position % kPageBytes <
                                         static_cast<std::uint64_t>(slots_[number].wire_bytes);
  };
  if (const std::uint32_t likely = likely_slot(address); holds_it(likely)) return likely;
  if (holds_it(whole_)) return whole_;
  const std::uint64_t oldest = slots_.front().position;
  const std::uint64_t position = oldest + (address - oldest) % kPageBytes;
  std::uint32_t first = 0;
  for (std::uint32_t count = slots_.size(); count > 1; count -= count / 2) {
    if (slots_[first + count / 2].position <= position) first += count / 2;
  }
  return position / kPageBytes == slots_[first].position / kPageBytes ? std::optional(first) : std::nullopt;
}

}  // namespace nvlsim
