#include "hardware/rtl/stimulus.h"

#include "nvlsim/data/scenario/scenario.h"

namespace nvlsim::test {

const LinkParameters& default_link() {
  static const LinkParameters link = load_resolved_system("pair").parameters.values().link;
  return link;
}

Flit random_flit(Random& random) {
  const Flit high = random();
  return high << 64 | random();
}

Packet random_packet(Random& random, Vc vc) {
  Packet packet{.source = static_cast<DeviceId>(random.below(kMaxEndpoints)),
                .target = static_cast<DeviceId>(random.below(kMaxEndpoints)),
                .tag = static_cast<std::uint16_t>(random()),
                .vc = vc,
                .wants_response = random.chance(0.5)};
  do {
    packet.opcode = static_cast<Opcode>(random.below(kOpcodes));
  } while (is_response(packet.opcode) != (vc % 2 == 1));

  const std::uint64_t page = random.chance(0.8) ? 0 : mix(random.below(3)) >> kPageBits;
  const std::uint64_t alignment = random.chance(0.2) ? 1 : kMaxPayloadBytes;
  const std::uint64_t address = page << kPageBits | random.below(kPageBytes) / alignment * alignment;
  packet.set_span(address, packet_span(packet.opcode, address,
                                       random.chance(0.4) ? kMaxPayloadBytes
                                                          : kFlitBytes * (1 + random.below(kMaxDataFlits)),
                                       kMaxPayloadBytes));
  if (packet.data_flits > 0) {
    packet.payload = new Payload;
    fill_with_noise({packet.payload->bytes.data(), packet.payload->bytes.size()}, random());
    packet.poisoned = random.chance(0.05);
  }
  return packet;
}

LaneMask random_lanes(Random& random, int lanes, int width) {
  unsigned mask = 0;
  while (std::popcount(mask) < width) mask |= 1U << random.below(lanes);
  return static_cast<LaneMask>(mask);
}

}  // namespace nvlsim::test
