// Which of several equally good links a packet takes under the hash policy. One address always takes one
// path, and so stays in order, while consecutive blocks go round all the links.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "nvlsim/base/protocol/packet.h"

namespace nvlsim {

constexpr int kSprayBlockBytes = 256;
/// How many consecutive blocks leave a switch by the same choice of output.
constexpr std::uint32_t kBlocksPerShift = 64;

/// A longer packet is a block of its own.
constexpr int spray_block_bytes(int packet_bytes) {
  return packet_bytes <= kSprayBlockBytes ? kSprayBlockBytes
                                          : static_cast<int>(std::bit_ceil<unsigned>(packet_bytes));
}

constexpr std::uint32_t spray_block(std::uint64_t address, int packet_bytes) {
  return static_cast<std::uint32_t>(address >> std::countr_zero<unsigned>(spray_block_bytes(packet_bytes)));
}

/// At the source. Each target starts on another link, so that short messages to many peers spread out too.
constexpr std::size_t source_spray(std::uint32_t block, DeviceId target, std::size_t links) {
  return (block + static_cast<std::uint32_t>(target)) % static_cast<std::uint32_t>(links);
}

/// A switch port among those that lead to the same neighbour.
struct Gang {
  LocalPort position;
  LocalPort size;
};

/// In a switch. A source's ganged inputs go to different outputs, so one stream never meets itself. Where the
/// two gangs differ in width, they all shift every few blocks, which evens the load out.
inline std::size_t switch_spray(const Packet& packet, Gang input, std::size_t links) {
  if (links == 1) return 0;
  std::uint32_t turn = input.position + static_cast<std::uint32_t>(packet.source);
  if (links != input.size)
    turn += packet.opcode == Opcode::Response ? packet.tag
                                              : spray_block(packet.address, packet.bytes) / kBlocksPerShift;
  return turn % static_cast<std::uint32_t>(links);
}

}  // namespace nvlsim
