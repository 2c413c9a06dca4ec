#include "nvlsim/hardware/gpu/delivery_log.h"

#include <cstring>

namespace nvlsim {

std::uint64_t DeliveryLog::digest_of_payload(const Packet& packet) {
  const Payload& payload = *packet.payload;
  std::uint64_t digest =
      static_cast<std::uint64_t>(payload.holes) + mix(static_cast<std::uint64_t>(payload.holes >> 64));
  const std::uint8_t* data = &payload.bytes[packet.data_offset()];
  for (int byte = 0; byte < packet.bytes; byte += sizeof digest) {
    std::uint64_t word = 0;
    packet.bytes - byte >= 8 ? std::memcpy(&word, data + byte, 8)
                             : std::memcpy(&word, data + byte, packet.bytes - byte);
    digest += mix(word + byte);
  }
  return digest;
}

}  // namespace nvlsim
