// The bench and the adapter themselves: each of their checks is made to fire.
#include "hardware/rtl/lockstep.h"

#include <gmock/gmock.h>
#include <gtest/gtest-spi.h>

#include <filesystem>

#include "hardware/rtl/blocks.h"
#include "hardware/rtl/stimulus.h"
#include "nvlsim/hardware/phy/scrambler.h"
#include "nvlsim/hardware/rtl/broken_pin_rule.h"
#include "nvlsim/hardware/rtl/core_pins.h"
#include "nvlsim/hardware/rtl/tx_pins.h"
#include "support/files.h"
#include "support/refusal.h"

namespace nvlsim::test {
namespace {

using testing::HasSubstr;

/// Runs the test in a folder of its own, where its waveform lands.
class RtlBench : public testing::Test {
 protected:
  void SetUp() override { std::filesystem::current_path(folder_.path()); }
  void TearDown() override { std::filesystem::current_path(before_); }

 private:
  std::filesystem::path before_ = std::filesystem::current_path();
  ScratchFolder folder_;
};

struct WrongInTheSecondCycle {
  explicit WrongInTheSecondCycle(Lockstep& owner) : bench(owner) {}

  void step() {
    bench.drive("valid_i", 1);
    bench.expect("flit_o", ++cycle == 2 ? 5 : scrambler.apply(0));
  }

  Lockstep& bench;
  Scrambler scrambler;
  int cycle = 0;
};

TEST_F(RtlBench, mismatch) {
  EXPECT_NONFATAL_FAILURE(Lockstep(verilated::scrambler()).run<WrongInTheSecondCycle>(),
                          fmt::format("seed {}, cycle 2 of {}: flit_o is 0x", rtl_seed(), rtl_cycles()));
  EXPECT_THAT(read_file("mismatch.vcd"),
              testing::AllOf(HasSubstr("$var wire 128 flit_o"), HasSubstr("b101 model.flit_o")));
}

struct FillsTheCrcField {
  explicit FillsTheCrcField(Lockstep& bench) {
    for (const char* input : {"valid_i", "header_i", "flit_i"}) bench.drive(input, 1);
  }
  static void step() {}
};

TEST_F(RtlBench, assertion) {
  EXPECT_NONFATAL_FAILURE(Lockstep(verilated::crc_generator()).run<FillsTheCrcField>(),
                          "an assertion failed");
}

TEST(RtlAdapter, NamesAPortThatIsMissingOrOfAnotherWidth) {
  const BlockPtr block = verilated::scrambler();
  EXPECT_EQ(refusal([&] { block->pin("now_i", 64); }), "the RTL module nvl_scrambler has no port now_i");
  EXPECT_THAT(refusal([&] { block->pin("flit_i", 64); }), HasSubstr("has 128 bits; expected 64"));
}

using PinValues = std::vector<std::pair<const char*, Uint128>>;

/// What the adapter says to a link layer whose outputs read so, cycle by cycle.
std::string complaint_about(const std::vector<PinValues>& cycles) {
  const BlockPtr block = verilated::link_layer();
  PortBuffers buffers(100);
  TracerRelay tracers;
  PortCounts counts{};
  FrameBatch::Contents wire;
  CorePins core(*block, buffers, tracers, counts);
  TxPins tx(*block, default_link(), tracers, counts, wire);
  try {
    for (const PinValues& values : cycles) {
      for (Pin& pin : block->pins()) pin.clear();
      for (const auto& [name, value] : values) block->pin(name).set(value);
      block->pin("tx_slot_i").set(1);
      core.sample(0);
      tx.sample(0);
    }
  } catch (const BrokenPinRule& broken) {
    return broken.what();
  }
  return "none";
}

TEST(RtlAdapter, SaysWhichRuleOfThePinsWasBroken) {
  const PinValues sync{{"tx_sync_o", 1}, {"tx_lanes_o", 0xF}};
  const PinValues header{{"tx_valid_o", 1}, {"tx_header_o", 1}, {"tx_length_o", 2}};
  const PinValues arrival{{"arrive_header_o", 1}};
  EXPECT_EQ(complaint_about({sync, header}), "none");
  for (const auto& [cycles, complaint] : std::vector<std::pair<std::vector<PinValues>, std::string>>{
           {{header}, "without a sync"},
           {{sync, header, {}}, "broke off a packet"},
           {{sync, header, {{"tx_valid_o", 1}}}, "does not match its flits"},
           {{sync, {{"tx_valid_o", 1}}}, "without a header"},
           {{{{"tx_sync_o", 1}, {"tx_lanes_o", 0x7}}}, "power of two"},
           {{{{"rate_step_o", 3}}}, "a rate that the link lacks"},
           {{{{"tx_message_o", 11}}}, "does not exist"},
           {{{{"send_grant_o", 1}}}, "other than one request"},
           {{{{"send_pull_o", 1}}}, "pulled more flits"},
           {{arrival, arrival}, "no verdict"},
           {{{{"arrive_verdict_o", 1}}}, "accepted a packet whose header"},
           {std::vector<PinValues>(19, {{"arrive_body_o", 1}}), "without an end"}})
    EXPECT_THAT(complaint_about(cycles), HasSubstr(complaint));
}

}  // namespace
}  // namespace nvlsim::test
