#include <gtest/gtest.h>

#include "nvlsim/base/coding/striping.h"
#include "nvlsim/base/core/random.h"
#include "nvlsim/base/protocol/flit_codec.h"
#include "nvlsim/hardware/phy/scrambler.h"
#include "nvlsim/hardware/phy/wires.h"

namespace nvlsim {
namespace {

TEST(Scrambler, IsTheBitSerialShiftRegister) {
  Scrambler scrambler;
  std::vector<bool> sequence;
  for (int flit = 0; flit < 8; ++flit) {
    const Flit bits = scrambler.apply(0);
    for (int bit = kFlitBits - 1; bit >= 0; --bit) sequence.push_back((bits >> bit & 1) != 0);
  }
  for (std::size_t n = 58; n < sequence.size(); ++n)
    ASSERT_EQ(sequence[n], sequence[n - 58] != sequence[n - 39]);
  EXPECT_NEAR(std::count(sequence.begin(), sequence.end(), true), 512, 80);
}

TEST(Wires, TrainingUndoesReversalPolarityAndSkew) {
  Random random(1, "wires");
  LaneBits sent;
  LaneBits pins;
  for (int trial = 0; trial < 200; ++trial) {
    LaneWiring wiring{.reversed = random.chance(0.5)};
    LaneMask within_reach = 0;
    for (int lane = 0; lane < kMaxLanes; ++lane) {
      wiring.inverted[lane] = random.chance(0.5);
      wiring.skew_ui[lane] = static_cast<int>(random.below(72));
      within_reach |= (wiring.skew_ui[lane] <= 64 ? 1 : 0) << lane;
    }
    Aligner aligner;
    Aligner::write_markers(0xFF, sent);
    cross_wires(wiring, kMaxLanes, 0xFF, sent, pins);
    ASSERT_EQ(aligner.train(pins, 64), within_reach);

    const int width = static_cast<int>(std::bit_floor<unsigned>(std::popcount(within_reach)));
    const LaneMask used = lowest_lanes(within_reach, width);
    std::array<Flit, 5> flits{};
    for (Flit& flit : flits) flit = Flit{random()} << 64 | random();
    stripe(flits, width, sent);
    cross_wires(wiring, kMaxLanes, used, sent, pins);
    aligner.align(pins, used, sent.bits, sent);
    std::array<Flit, 5> received{};
    unstripe(sent, received);
    ASSERT_TRUE(received == flits);
  }
}

Packet random_packet(Random& random) {
  Packet packet{.source = static_cast<DeviceId>(random.below(kMaxEndpoints)),
                .target = static_cast<DeviceId>(random.below(kMaxEndpoints)),
                .tag = static_cast<std::uint16_t>(random()),
                .opcode = static_cast<Opcode>(random.below(kOpcodes)),
                .has_address_extension = true,
                .wants_response = random.chance(0.5)};
  packet.vc = static_cast<Vc>(2 * random.below(2) + (is_response(packet.opcode) ? 1 : 0));
  const std::uint64_t unit = carries_data(packet.opcode) && random.chance(0.5) ? 1 : kFlitBytes;
  const std::uint64_t address = random() / unit * unit;
  packet.set_span(
      address, packet_span(packet.opcode, address, static_cast<std::int64_t>((1 + random.below(256)) * unit),
                           kMaxPayloadBytes));
  packet.payload = new Payload;
  for (std::uint8_t& byte : packet.payload->bytes) byte = static_cast<std::uint8_t>(random());
  return packet;
}

TEST(FlitCodec, APacketComesBackFromItsFlits) {
  Random random(1, "packets");
  for (int trial = 0; trial < 2000; ++trial) {
    const Frame sent{.link = {.kind = FrameKind::Packet,
                              .freed = {random.below(1 << kCreditBits)},
                              .ack = random.below(1 << kSequenceBits)},
                     .packet = random_packet(random)};
    ASSERT_LE(sent.flits(), kMaxPacketFlits);
    FrameFlits flits;
    encode_frame(sent, flits);
    Frame received;
    ASSERT_TRUE(decode_frame(std::span(flits).first(sent.flits()), received));
    ASSERT_EQ(describe(received.packet), describe(sent.packet));
    ASSERT_EQ(std::pair(received.link.ack, received.link.freed[0]),
              std::pair(sent.link.ack, sent.link.freed[0]));
    for (int byte = 0; byte < sent.packet.data_flits * kFlitBytes; ++byte) {
      ASSERT_EQ(received.packet.payload->bytes[byte], sent.packet.payload->bytes[byte]);
    }
  }
}

TEST(SlotClock, DoesNotDriftOverThreeDays) {
  // Generation 2's flit is 128000 / 206.25 ps, so 33 of them take 20480 ps.
  const SlotClock clock(0, 128000 / 206.25);
  const std::int64_t rounds = 72 * kHour / 20480;
  EXPECT_NEAR(clock.start_of(33 * rounds) - 20480 * rounds, 0, 100);
  for (const std::int64_t slot : {std::int64_t{1}, std::int64_t{12345}, 33 * rounds}) {
    EXPECT_EQ(clock.first_slot_from(clock.start_of(slot)), slot);
    EXPECT_EQ(clock.first_slot_from(clock.start_of(slot) + 1), slot + 1);
  }
}

}  // namespace
}  // namespace nvlsim
