// The DPI package's C side. Two partners face each other, and one plays a design with a bug.
#include <gmock/gmock.h>

#include <functional>

#include "nvlsim/base/coding/crc.h"
#include "nvlsim/base/protocol/flit_codec.h"
#include "nvlsim/hardware/dpi/exports.h"
#include "nvlsim/hardware/dpi/vectors.h"

namespace nvlsim::test {
namespace {

using Words = std::array<std::uint32_t, 64>;
using Partner = std::unique_ptr<void, void (*)(void*)>;

constexpr const char* kSmallLink = "link.latency=10ns link.credits.headers=12";

struct Slot {
  std::uint8_t sync = 0, valid = 0, header = 0;
  int length = 0;
  Words flit{};
};

Slot next_slot(const Partner& partner) {
  Slot slot;
  nvlsim_partner_transmit(partner.get(), &slot.sync, &slot.valid, &slot.header, &slot.length,
                          slot.flit.data());
  return slot;
}

class Dpi : public testing::Test {
 protected:
  /// Acts on the design's slots before their CRCs are made afresh, or after.
  using Bug = std::function<void(Slot& slot, int cycle)>;

  void open(const std::string& more_for_design = "") {
    reference = {nvlsim_partner_open(kSmallLink, 1), nvlsim_partner_close};
    design = {nvlsim_partner_open((kSmallLink + (" " + more_for_design)).c_str(), 2), nvlsim_partner_close};
    sent_ = received_ = {};
  }

  std::string run(int cycles, const Bug& before_crc = {}, const Bug& after_crc = {}) {
    for (int cycle = 0; cycle < cycles; ++cycle) {
      exchange(reference, 0);
      exchange(design, 1);
      const Slot out = next_slot(reference);
      Slot back = next_slot(design);
      if (before_crc) {
        before_crc(back, cycle);
        reseal(back);
      }
      if (after_crc) after_crc(back, cycle);
      nvlsim_partner_receive(reference.get(), back.sync, back.valid, back.header, back.flit.data());
      nvlsim_partner_receive(design.get(), out.sync, out.valid, out.header, out.flit.data());
    }
    return nvlsim_partner_broken_rule(reference.get());
  }

  /// Changes the headers of one kind, from some way into the run on.
  static Bug on_headers(FrameKind kind, const std::function<void(LinkHeader&)>& change) {
    return [=](Slot& slot, int cycle) {
      const Flit header = flit_in(slot.flit.data());
      FrameFlits flits{header};
      Frame frame;
      if (slot.header == 0 || cycle < 1000 || !decode_frame(std::span(flits).first(slot.length), frame) ||
          frame.link.kind != kind)
        return;
      change(frame.link);
      encode_frame(frame, flits);
      put_flit(flits[0], slot.flit.data());
    };
  }

  Partner reference{nullptr, nvlsim_partner_close};
  Partner design{nullptr, nvlsim_partner_close};
  bool reference_reads = true;
  bool reference_writes = true;
  bool checks_data = false;
  int received(int side) const { return received_[side]; }

 private:
  void exchange(const Partner& partner, int side) {
    Words data{static_cast<std::uint32_t>(sent_[side])};
    if (side == 1 || reference_writes)
      sent_[side] +=
          nvlsim_partner_write(partner.get(), static_cast<std::uint16_t>(sent_[side]), 32, data.data());
    std::uint16_t tag = 0;
    int bytes = 0;
    if ((side == 0 && !reference_reads) || nvlsim_partner_read(partner.get(), &tag, &bytes, data.data()) == 0)
      return;
    if (checks_data) {
      ASSERT_EQ(data[0], received_[side]);
    }
    ++received_[side];
  }

  void reseal(Slot& slot) {
    if (slot.sync != 0) crc_.restart();
    if (slot.valid == 0) return;
    const int field_bits = slot.header != 0 ? kCrcFieldBits : 0;
    put_flit(crc_.seal(flit_in(slot.flit.data()) >> field_bits << field_bits, slot.header != 0),
             slot.flit.data());
  }

  CrcStream crc_{0x3C260A7};
  std::array<int, 2> sent_{};
  std::array<int, 2> received_{};
};

TEST_F(Dpi, ASoundDesignBreaksNoRuleAndReachesEveryTestPoint) {
  open();
  checks_data = true;
  nvlsim_partner_set_errors(reference.get(), 0.002, 0.002);
  for (int round = 0; round < 1000; ++round) {
    reference_reads = round % 10 != 0;
    ASSERT_EQ(run(3000), "");
    for (const std::uint8_t up : {0, 1}) {
      nvlsim_partner_set_up(reference.get(), up);
      nvlsim_partner_set_up(design.get(), up);
    }
  }
  EXPECT_GT(std::min(received(0), received(1)), 20'000);
  EXPECT_THAT(nvlsim_partner_test_points(reference.get()), testing::Not(testing::HasSubstr("MISSED")));
}

TEST_F(Dpi, EachRuleCatchesItsBug) {
  const auto expect = [&](const std::string& rule, const Bug& before_crc, const Bug& after_crc = {}) {
    open();
    nvlsim_partner_set_errors(reference.get(), 0.002, 0.002);
    EXPECT_THAT(run(20'000, before_crc, after_crc), testing::StartsWith(rule + ": "));
  };
  const auto from = [](int first, const std::function<void(Slot&)>& change) {
    return [=](Slot& slot, int cycle) {
      if (cycle >= first) change(slot);
    };
  };
  using enum FrameKind;
  expect("bad_crc", {}, from(500, [](Slot& slot) { slot.flit[3] ^= 1; }));
  expect("missing_sync", {}, from(0, [](Slot& slot) { slot.sync = 0; }));
  expect("broken_packet", {}, from(500, [](Slot& slot) { slot.valid = slot.header; }));
  expect("malformed_header",
         from(500, [](Slot& slot) { slot.flit[3] |= slot.length > 1 ? slot.header << 9 : 0; }));
  expect("missing_marker", [is_first = true](Slot& slot, int /*cycle*/) mutable {
    if (slot.valid != 0 && std::exchange(is_first, false)) slot.valid = 0;
  });
  expect("ack_out_of_range", on_headers(Packet, [](LinkHeader& header) { header.ack += 100; }));
  expect("credit_invented", on_headers(Packet, [](LinkHeader& header) { header.freed[0] += 50; }));
  expect("marker_skips_packets", on_headers(Marker, [](LinkHeader& header) { header.next_sequence += 1; }));
  expect("resend_differs", [](Slot& slot, int cycle) { slot.flit[1] ^= slot.header == 0 ? cycle : 0; });
}

TEST_F(Dpi, ItCatchesADesignThatIsTooSlowOrTooGreedy) {
  open("link.replay.timeout=100us");
  nvlsim_partner_set_errors(reference.get(), 0, 0.01);
  EXPECT_THAT(run(20'000), testing::StartsWith("missing_replay: "));

  open("link.credits.headers=13");
  reference_reads = false;
  EXPECT_THAT(run(2000), testing::StartsWith("credit_overdrawn: "));

  // It falls silent after an idle flit, or after a packet.
  for (const bool after_packet : {false, true}) {
    open();
    reference_reads = after_packet;
    reference_writes = !after_packet;
    const Bug silence = [after_packet, is_silent = false, last_length = 0](Slot& slot, int cycle) mutable {
      if (slot.header != 0)
        is_silent |= (std::exchange(last_length, slot.length) > 1) == after_packet && cycle > 100;
      slot.valid = is_silent ? 0 : slot.valid;
    };
    EXPECT_THAT(run(2000, {}, silence),
                testing::StartsWith(after_packet ? "missing_crc: " : "missing_ack: "));
  }
}

TEST_F(Dpi, ItCatchesADesignThatAcceptsDamage) {
  open();
  nvlsim_partner_set_errors(reference.get(), 0.01, 0);
  EXPECT_THAT(run(5000, on_headers(FrameKind::Packet, [](LinkHeader& header) { header.ack += 1; })),
              testing::StartsWith("ack_of_damage: "));
}

TEST_F(Dpi, BadSettingsAndSizesAreRefused) {
  EXPECT_EQ(nvlsim_partner_open("link.lanez=4", 1), nullptr);
  EXPECT_EQ(nvlsim_partner_open("link.replay.depth_flits=100000", 1), nullptr);
  open();
  const Words data{};
  for (const int bytes : {-32, 0, 33, 288})
    EXPECT_EQ(nvlsim_partner_write(reference.get(), 0, bytes, data.data()), 0);
}

TEST(DpiCodes, CorrectWhatTheyPromise) {
  std::array<std::uint32_t, 160> flits{1, 2, 3}, decoded{};
  std::array<std::uint32_t, 170> codeword{};
  nvlsim_rs_encode(flits.data(), codeword.data());
  EXPECT_EQ(nvlsim_rs_decode(codeword.data(), decoded.data()), 0);
  for (std::size_t symbol = 1; symbol <= 16; ++symbol) {
    codeword[10 * symbol] ^= 1;
    EXPECT_EQ(nvlsim_rs_decode(codeword.data(), decoded.data()),
              symbol <= 15 ? static_cast<int>(symbol) : -1);
    EXPECT_EQ(decoded == flits, symbol <= 15);
  }
  nvlsim_ecc_encode(flits.data(), codeword.data());
  codeword[0] ^= 1 << 9;
  EXPECT_EQ(nvlsim_ecc_decode(codeword.data(), decoded.data()), 1);
  EXPECT_EQ(flit_in(decoded.data()), flit_in(flits.data()));
  codeword[1] ^= 1;
  EXPECT_EQ(nvlsim_ecc_decode(codeword.data(), decoded.data()), -1);
}

}  // namespace
}  // namespace nvlsim::test
