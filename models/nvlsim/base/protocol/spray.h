// Which of several equally good links a packet takes under the hash policy. One address always takes one
// path, and so stays in order, while consecutive blocks go round all the links.
#pragma once

#include <cstdint>

#include "nvlsim/base/protocol/packet.h"

namespace nvlsim {

constexpr int kSprayBlockBytes = 256;
/// How many consecutive blocks leave a switch by the same choice of output.
constexpr std::uint32_t kBlocksPerShift = 64;

constexpr std::uint32_t spray_block(std::uint64_t address) {
  return static_cast<std::uint32_t>(address / kSprayBlockBytes);
}

/// At the source. Each target starts on another link, so that short messages to many peers spread out too.
constexpr std::size_t source_spray(std::uint64_t address, DeviceId target, std::size_t links) {
  return (spray_block(address) + static_cast<std::uint32_t>(target)) % static_cast<std::uint32_t>(links);
}

/// A switch port among those that lead to the same neighbour.
struct Gang {
  std::uint8_t position;
  std::uint8_t size;
};

/// In a switch. A source's ganged inputs go to different outputs, so one stream never meets itself. Where the
/// two gangs differ in width, they all shift every few blocks, which evens the load out.
inline std::size_t switch_spray(const Packet& packet, Gang input, std::size_t links) {
  if (links == 1) return 0;
  std::uint32_t turn = input.position + static_cast<std::uint32_t>(packet.source);
  if (links != input.size)
    turn += packet.opcode == Opcode::Response ? packet.tag : spray_block(packet.address) / kBlocksPerShift;
  return turn % static_cast<std::uint32_t>(links);
}

}  // namespace nvlsim
