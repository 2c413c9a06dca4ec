// A packet is a header flit, an optional address-extension flit, an optional byte-enable flit and its data
// flits. So it crosses an NVLink, and so devices hold it. framing.h lays it out for other links.
#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <boost/container/small_vector.hpp>
#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <cstdint>
#include <cstring>
#include <string>

#include "nvlsim/base/core/ids.h"
#include "nvlsim/base/core/slot_clock.h"

namespace nvlsim {

/// Sent from its highest bit down.
using Flit = Uint128;

constexpr int kFlitBytes = 16;
constexpr int kFlitBits = 128;
/// NVLink's limits. link.max_payload_bytes may set others.
constexpr int kMaxDataFlits = 16;
constexpr int kMaxPayloadBytes = kMaxDataFlits * kFlitBytes;
/// A byte-enable flit has one bit for each byte, so a packet that has one is at most half as long.
constexpr int kMaxMaskedBytes = kFlitBits;
constexpr int longest_packet_flits(int max_payload_bytes) { return 2 + max_payload_bytes / kFlitBytes; }
constexpr int kMaxPacketFlits = longest_packet_flits(kMaxPayloadBytes);
/// A GPU writes whole ones, and masks the bytes that it does not mean.
constexpr int kSectorBytes = 32;

/// The address bits that a header holds. The rest, the page, is sent only when it changes on a link.
constexpr int kPageBits = 27;
constexpr std::uint64_t kPageBytes = std::uint64_t{1} << kPageBits;

/// Sets of virtual channels, each with one for requests and one for responses: set * 2 + is_response.
using Vc = std::uint8_t;
constexpr int kMaxVcs = 16;
/// As many as NVLink's header can name.
constexpr int kVcs = 4;
/// In the first set of channels.
constexpr Vc kResponseVc = 1;

/// Calls `action(vc)` for each virtual channel in the mask.
template <class Action>
void for_each_vc(unsigned vcs, Action action) {
  for (; vcs != 0; vcs &= vcs - 1) action(static_cast<Vc>(std::countr_zero(vcs)));
}

enum class Opcode : std::uint8_t {
  // Requests with data:
  Write,
  PostedWrite,  // never answered, and so never reissued
  AtomicAdd,    // answered with the old value
  MulticastWrite,
  // Requests without:
  Read,
  ReducingRead,
  Probe,  // asks a CPU to give up a cached line
  // Responses:
  Response,  // to every write before its tag
  DataResponse,
  Sum,  // answers a reducing read; its source is the group
};
constexpr int kOpcodes = 10;

constexpr bool is_response(Opcode opcode) { return opcode >= Opcode::Response; }
/// The target of such a request is a group, and switches copy or add these packets.
constexpr bool is_collective(Opcode opcode) {
  return opcode == Opcode::MulticastWrite || opcode == Opcode::ReducingRead || opcode == Opcode::Sum;
}
constexpr bool carries_data(Opcode opcode) { return opcode < Opcode::Read || opcode > Opcode::Response; }
constexpr bool is_write(Opcode opcode) { return opcode < Opcode::Read && opcode != Opcode::AtomicAdd; }
/// A packet's data start and end on multiples of this.
constexpr int granule_bytes(Opcode opcode) { return is_write(opcode) ? kSectorBytes : kFlitBytes; }

/// A packet's data, where a run moves real bytes. It starts at the granule that holds the packet's address.
struct Payload {
  explicit Payload(int flits = kMaxDataFlits) : bytes(std::max(flits, kMaxDataFlits) * kFlitBytes) {
    any_made.store(true, std::memory_order_relaxed);
  }

  /// Most runs make none, and then no packet has to be asked whether it has one.
  static inline std::atomic<bool> any_made = false;

  boost::container::small_vector<std::uint8_t, kMaxPayloadBytes> bytes;
  Flit holes = 0;                   // bit n: byte n lies within the packet's span, yet is not written
  std::atomic<int> references = 0;  // devices share a payload, and none changes it once it is sent
};
void intrusive_ptr_add_ref(Payload* payload);
void intrusive_ptr_release(Payload* payload);
using PayloadRef = boost::intrusive_ptr<Payload>;

/// The scoreboard's label on a packet. It is not on the wire, and no part of the model acts on it.
struct Tracer {
  static constexpr int kSerialBits = 23;
  static constexpr std::uint32_t kSerialMask = (1U << kSerialBits) - 1;

  std::uint64_t serial : kSerialBits = 0;
  std::uint64_t origin : 10 = 0;
  bool watched : 1 = false;
  bool reissued : 1 = false;
  bool tainted : 1 = false;     // stands for damage to data that a descriptor does not hold
  std::uint64_t path : 28 = 0;  // a hash of all the ports that the packet has left by

  /// The ports are the digits of a number, taken modulo a prime. Short paths never share a hash.
  void leave_by(LocalPort port) {
    constexpr std::uint64_t kRadix = 521;
    constexpr std::uint64_t kPrime = 217'645'177;
    static_assert(kRadix > kMaxSwitchPorts);
    path = (path * kRadix + port + 1) % kPrime & 0xFFFFFFF;
  }
};

struct Packet {
  std::uint64_t address = 0;
  PayloadRef payload;
  Tracer tracer;
  DeviceId source{};
  DeviceId target{};
  std::uint16_t tag = 0;    // numbers the requests from this source to this target
  std::uint16_t bytes = 0;  // carried, or asked for
  std::uint16_t data_flits = 0;
  Opcode opcode = Opcode::Write;
  Vc vc = 0;
  bool has_byte_enables = false;
  bool has_address_extension = false;  // each link decides anew
  bool wants_response = false;         // at once, not collapsed with later ones
  bool stomped : 1 = false;
  bool poisoned : 1 = false;  // its data are known to be bad, and must not be used

  /// Sets the address and the length, and with them the flits that the packet needs.
  void set_span(std::uint64_t first_address, int byte_count) {
    address = first_address;
    bytes = static_cast<std::uint16_t>(byte_count);
    const bool with_data = carries_data(opcode);
    data_flits = with_data ? static_cast<std::uint16_t>(spanned_flits()) : 0;
    has_byte_enables = with_data && ((first_address | byte_count) & (granule_bytes(opcode) - 1)) != 0;
  }

  /// The same as assignment. The compiler would copy field by field, and a packet is copied at every hop.
  void assign(const Packet& other) {
    if (Payload::any_made.load(std::memory_order_relaxed)) [[unlikely]]
      return assign_with_payload(other);
    // NOLINTNEXTLINE(bugprone-undefined-memory-manipulation): neither has a payload to count.
    std::memcpy(static_cast<void*>(this), &other, sizeof other);
  }
  [[gnu::noinline]] void assign_with_payload(const Packet& other) { *this = other; }

  /// Where its first byte lies in its data flits.
  int data_offset() const { return static_cast<int>(address & (granule_bytes(opcode) - 1)); }
  int spanned_flits() const {
    const int granule = granule_bytes(opcode);
    return ((data_offset() + bytes + granule - 1) & -granule) / kFlitBytes;
  }
  /// What the packet takes up inside a device, where its address is always whole.
  int buffer_flits() const { return 1 + int{has_byte_enables} + data_flits; }
  int wire_flits() const { return buffer_flits() + int{has_address_extension}; }
};

/// The response with data that a read, an atomic, a probe or a reducing read gets, still without a payload.
inline Packet answer_to(const Packet& request) {
  Packet answer{.tracer = request.tracer,
                .source = request.target,
                .target = request.source,
                .tag = request.tag,
                .opcode = request.opcode == Opcode::ReducingRead ? Opcode::Sum : Opcode::DataResponse,
                .vc = static_cast<Vc>(request.vc | kResponseVc)};
  answer.set_span(request.address - request.data_offset(), request.spanned_flits() * kFlitBytes);
  return answer;
}

/// How many of `bytes` from `address` on fit in one packet of at most `packet_bytes`, a power of two. As
/// measured, a write takes whole blocks of 256 bytes together and cuts the rest at each 128.
constexpr int packet_span(Opcode opcode, std::uint64_t address, std::int64_t bytes, int packet_bytes) {
  const auto up_to = [&](int boundary) {
    const auto room = static_cast<int>(boundary - (address & (boundary - 1)));
    return bytes < room ? static_cast<int>(bytes) : room;
  };
  const int span = up_to(packet_bytes);
  const int whole_bytes = is_write(opcode) ? kMaxPayloadBytes : kFlitBytes;
  if (packet_bytes <= kMaxMaskedBytes || ((address | span) & (whole_bytes - 1)) == 0) return span;
  const bool begins_with_block = address % kMaxPayloadBytes == 0 && span > kMaxPayloadBytes;
  return begins_with_block ? span - span % kMaxPayloadBytes : up_to(kMaxMaskedBytes);
}

/// Makes `request`, whose opcode is set, the next packet of an access, and returns how many of the access's
/// `bytes` it takes. `always_masked` gives it the flit of byte enables even where it needs none.
inline int cut_packet(Packet& request, std::uint64_t address, std::int64_t bytes, int packet_bytes,
                      bool always_masked) {
  const int span = packet_span(request.opcode, address, bytes, packet_bytes);
  request.set_span(address, span);
  // A read asks for whole flits.
  if (!carries_data(request.opcode))
    request.set_span(address - request.data_offset(), request.spanned_flits() * kFlitBytes);
  request.has_byte_enables |= always_masked && span > 0;
  return span;
}

/// "write 0>3 tag 17 addr 0x1200 128B vc0 +AE"
std::string describe(const Packet& packet);

}  // namespace nvlsim
