// Which of several equally good links a packet takes under the hash policy. One address always takes one
// path, and so stays in order, while consecutive blocks go round all the links.
#pragma once

#include <cstdint>

#include "nvlsim/protocol/packet.h"

namespace nvlsim {

constexpr int kSprayBlockBytes = 256;

constexpr std::uint32_t spray_block(std::uint64_t address) {
  return static_cast<std::uint32_t>(address / kSprayBlockBytes);
}

/// At the source. Each target starts on another link, so that short messages to many peers spread out too.
constexpr std::size_t source_spray(std::uint64_t address, DeviceId target, std::size_t links) {
  return (spray_block(address) + static_cast<std::uint32_t>(target)) % static_cast<std::uint32_t>(links);
}

/// In a switch. A source's ganged inputs start on different outputs, so one stream never meets itself while
/// the gangs are as wide as each other; every few blocks they all shift, which evens out a gang that is
/// narrower.
inline std::size_t switch_spray(const Packet& packet, int gang_position, std::size_t links) {
  if (links == 1) return 0;
  constexpr std::uint32_t kBlocksPerShift = 64;
  const std::uint32_t turn =
      packet.opcode == Opcode::Response ? packet.tag : spray_block(packet.address) / kBlocksPerShift;
  return (turn + gang_position + static_cast<std::uint32_t>(packet.source)) %
         static_cast<std::uint32_t>(links);
}

}  // namespace nvlsim
