#include "nvlsim/base/protocol/flit_codec.h"

#include <algorithm>
#include <cstring>

namespace nvlsim {
namespace {

struct Field {
  int lowest;
  int bits;

  constexpr Field then(int next_bits) const { return {lowest + bits, next_bits}; }
  constexpr std::uint32_t mask() const { return (1U << bits) - 1; }
  constexpr Flit put(std::uint64_t value) const { return Flit{value & mask()} << lowest; }
  template <class Value = std::uint32_t>
  constexpr Value get(Flit header) const {
    return static_cast<Value>(static_cast<std::uint32_t>(header >> lowest) & mask());
  }
};

// Every header:
constexpr Field kKind{kCrcFieldBits, 2};
constexpr Field kStomp = kKind.then(1);
constexpr Field kLengthFlits = kStomp.then(5);
constexpr Field kAck = kLengthFlits.then(kSequenceBits);
constexpr Field kPool = kAck.then(3);
constexpr Field kFreed = kPool.then(kCreditBits);
// A packet's:
constexpr Field kOpcode = kFreed.then(4);
constexpr Field kVcSet = kOpcode.then(1);
constexpr Field kHasExtension = kVcSet.then(1);
constexpr Field kHasEnables = kHasExtension.then(1);
constexpr Field kWantsResponse = kHasEnables.then(1);
constexpr Field kSource = kWantsResponse.then(10);
constexpr Field kTarget = kSource.then(10);
constexpr Field kTag = kTarget.then(16);
constexpr Field kFlitInPage = kTag.then(kPageBits - 4);
static_assert(kFlitInPage.lowest + kFlitInPage.bits == kFlitBits);
// Any other:
constexpr Field kSecondPool = kFreed.then(3);
constexpr Field kSecondFreed = kSecondPool.then(kCreditBits);
constexpr Field kNextSequence = kSecondFreed.then(kSequenceBits);
constexpr Field kIsReplay = kNextSequence.then(1);

/// A header has no bit to spare, so the codes after the last opcode stand for these with poisoned data.
constexpr std::array kPoisonable{Opcode::Write,          Opcode::PostedWrite,  Opcode::AtomicAdd,
                                 Opcode::MulticastWrite, Opcode::DataResponse, Opcode::Sum};
static_assert(kOpcodes + kPoisonable.size() == kOpcode.mask() + 1);

std::size_t code_of(const Packet& packet) {
  if (!packet.poisoned) return index(packet.opcode);
  return kOpcodes + (std::ranges::find(kPoisonable, packet.opcode) - kPoisonable.begin());
}

Opcode opcode_of(Flit header) {
  return kOpcode.get(header) >= kOpcodes ? kPoisonable[kOpcode.get(header) - kOpcodes]
                                         : kOpcode.get<Opcode>(header);
}

Flit span_mask(int first_byte, int bytes) { return ~Flit{0} >> (kFlitBits - bytes) << first_byte; }

void encode_packet(const Packet& packet, FrameFlits& flits) {
  flits[0] |= kLengthFlits.put(packet.spanned_flits()) | kOpcode.put(code_of(packet)) |
              kVcSet.put(packet.vc / 2) | kHasExtension.put(packet.has_address_extension) |
              kHasEnables.put(packet.has_byte_enables) | kWantsResponse.put(packet.wants_response) |
              kSource.put(index(packet.source)) | kTarget.put(index(packet.target)) | kTag.put(packet.tag) |
              kFlitInPage.put((packet.address - packet.data_offset()) / kFlitBytes);
  Flit* body = &flits[1];
  if (packet.has_address_extension) *body++ = packet.address >> kPageBits;
  if (packet.has_byte_enables) {
    *body++ = span_mask(packet.data_offset(), packet.bytes) & ~(packet.payload ? packet.payload->holes : 0);
  }
  const std::size_t data_bytes = packet.data_flits * kFlitBytes;
  if (packet.payload) {
    std::memcpy(body, packet.payload->bytes.data(), data_bytes);
  } else {
    std::memset(body, 0, data_bytes);
  }
}

/// Narrows a packet of whole flits to the bytes from the first that is enabled to the last.
void apply_byte_enables(Flit enables, Packet& packet) {
  // Damage that escaped the CRC must not change the packet's length, so each end keeps one byte.
  const int granule = granule_bytes(packet.opcode);
  int first = 0;
  while (first < granule - 1 && (enables >> first & 1) == 0) ++first;
  int last = packet.bytes - 1;
  while (last > first && last % granule != 0 && (enables >> last & 1) == 0) --last;
  packet.address += first;
  packet.bytes = static_cast<std::uint16_t>(last - first + 1);
  packet.payload->holes = span_mask(first, packet.bytes) & ~enables;
}

bool decode_packet(std::span<const Flit> flits, PayloadRef sent_data, Packet& packet) {
  const Flit header = flits[0];
  const int length_flits = kLengthFlits.get<int>(header);
  if (length_flits > kMaxDataFlits) return false;
  packet.poisoned = kOpcode.get(header) >= kOpcodes;
  packet.opcode = opcode_of(header);
  packet.vc = static_cast<Vc>(kVcSet.get(header) * 2 + is_response(packet.opcode));
  packet.source = kSource.get<DeviceId>(header);
  packet.target = kTarget.get<DeviceId>(header);
  packet.tag = kTag.get<std::uint16_t>(header);
  packet.wants_response = kWantsResponse.get<bool>(header);
  packet.set_span(kFlitInPage.get<std::uint64_t>(header) * kFlitBytes, length_flits * kFlitBytes);
  packet.has_address_extension = kHasExtension.get<bool>(header);
  packet.has_byte_enables = kHasEnables.get<bool>(header);
  if (packet.wire_flits() != std::ssize(flits) || packet.spanned_flits() != length_flits ||
      packet.data_offset() != 0)
    return false;
  if (packet.has_byte_enables && (packet.bytes == 0 || packet.bytes > kMaxMaskedBytes)) return false;

  const Flit* body = flits.data() + 1;
  if (packet.has_address_extension) packet.address |= static_cast<std::uint64_t>(*body++) << kPageBits;
  if (packet.data_flits == 0) return true;
  const std::size_t data_bytes = packet.data_flits * kFlitBytes;
  // Data that arrives as it was sent needs no second copy.
  if (sent_data && !packet.has_byte_enables && sent_data->holes == 0 &&
      std::memcmp(sent_data->bytes.data(), body, data_bytes) == 0) {
    packet.payload = std::move(sent_data);
    return true;
  }
  packet.payload = new Payload;
  if (packet.has_byte_enables) apply_byte_enables(*body++, packet);
  std::memcpy(packet.payload->bytes.data(), body, data_bytes);
  return true;
}

}  // namespace

void encode_frame(const Frame& frame, FrameFlits& flits) {
  const LinkHeader& link = frame.link;
  flits[0] = kKind.put(index(link.kind)) | kStomp.put(link.stomp) | kAck.put(link.ack) |
             kPool.put(link.pools[0]) | kFreed.put(link.freed[0]);
  if (link.kind == FrameKind::Packet) return encode_packet(frame.packet, flits);
  flits[0] |= kSecondPool.put(link.pools[1]) | kSecondFreed.put(link.freed[1]) |
              kNextSequence.put(link.next_sequence) | kIsReplay.put(link.is_replay);
}

int frame_flits(Flit header) {
  if (kKind.get<FrameKind>(header) != FrameKind::Packet) return 1;
  return 1 + kHasExtension.get<int>(header) + kHasEnables.get<int>(header) +
         (carries_data(opcode_of(header)) ? kLengthFlits.get<int>(header) : 0);
}

bool decode_frame(std::span<const Flit> flits, Frame& frame) {
  const Flit header = flits[0];
  LinkHeader& link = frame.link;
  link = {.kind = kKind.get<FrameKind>(header),
          .stomp = kStomp.get<bool>(header),
          .pools = {kPool.get<CreditPool>(header)},
          .freed = {kFreed.get(header)},
          .ack = kAck.get(header)};
  PayloadRef sent_data = std::move(frame.packet.payload);
  frame.packet = {.tracer = frame.packet.tracer};
  if (link.kind == FrameKind::Packet) return decode_packet(flits, std::move(sent_data), frame.packet);
  link.pools[1] = kSecondPool.get<CreditPool>(header);
  link.freed[1] = kSecondFreed.get(header);
  link.next_sequence = kNextSequence.get<std::uint16_t>(header);
  link.is_replay = kIsReplay.get<bool>(header);
  return flits.size() == 1;
}

}  // namespace nvlsim
