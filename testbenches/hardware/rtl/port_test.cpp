// The whole RTL port, looped back to itself over a board that reverses, inverts and skews its lanes.
#include <gtest/gtest.h>

#include <deque>

#include "hardware/rtl/blocks.h"
#include "hardware/rtl/lockstep.h"
#include "hardware/rtl/stimulus.h"
#include "nvlsim/hardware/link/training_table.h"
#include "nvlsim/hardware/rtl/core_pins.h"
#include "nvlsim/hardware/rtl/settings.h"

namespace nvlsim::test {
namespace {

class Loopback {
 public:
  explicit Loopback(IdlePolicy when_idle = IdlePolicy::StayActive) {
    TrainingParameters& training = link_.training;
    training.detect_time = training.lock_time = training.recovery_time = link_.power.wake_time =
        30 * kNanosecond;
    link_.replay.timeout = 60 * kNanosecond;
    link_.power = {when_idle, 200 * kNanosecond, 30 * kNanosecond};
    set_training_settings(port_->pin("training_settings_i"), link_, 0);
    set_power_settings(port_->pin("power_settings_i"), link_);
    set_tx_settings(tx_settings_, link_, {}, format_);
    port_->reset();
  }

  /// With a new packet on this share of the cycles, as far as the queues take them.
  void run(std::int64_t cycles, double load) {
    for (; cycles > 0 && !testing::Test::HasFailure(); --cycles, now_ += kCyclePs) {
      const auto vc = static_cast<Vc>(random_.below(kVcs));
      if (random_.chance(load) && buffers_.output(vc).empty())
        in_flight_[vc].push_back(buffers_.enqueue(random_packet(random_, vc), now_));
      run_cycle();
      check_arrivals();
    }
  }

  void command(LinkState state) {
    port_->pin("command_state_i").set(index(state));
    port_->pin("command_i").set(1);
    run(1, 0);
    port_->pin("command_i").set(0);
  }

  LinkState state() { return port_->pin("state_o").get<LinkState>(); }
  int width() const { return format_.width(); }
  PortCounts counts() { return read_counters(*port_); }
  std::size_t undelivered() const {
    return in_flight_[0].size() + in_flight_[1].size() + in_flight_[2].size() + in_flight_[3].size();
  }

  double ber = 0;
  LaneMask live_lanes = 0xF;
  Count delivered_bytes = 0;

 private:
  static constexpr Time kCyclePs = 640;
  static constexpr int kLanes = 4;
  static constexpr int kWordBits = 32;
  static constexpr std::array kSkewUi{0, 64, 13, 37};

  void run_cycle() {
    now_pin_.set(now_);
    core_.drive(now_);
    rx_pins_.set(std::exchange(on_the_board_, 0));
    rx_framing_.set(framing_);
    port_->settle();
    core_.sample(now_);
    cross_the_board();
    port_->tick();
    ASSERT_FALSE(port_->has_failed_an_assertion());
    if (std::exchange(format_.lanes, tx_lanes_.get<LaneMask>()) != tx_lanes_.get<LaneMask>())
      set_tx_settings(tx_settings_, link_, {}, format_);
  }

  void cross_the_board() {
    framing_ = tx_framing_.get();
    for (int lane = 0; lane < kLanes; ++lane) {
      wires_[lane] =
          wires_[lane] << kWordBits | static_cast<std::uint32_t>(tx_pins_.get() >> lane * kWordBits);
      auto word = static_cast<std::uint32_t>(wires_[lane] >> kSkewUi[lane]) ^ (lane % 2 == 1 ? ~0U : 0);
      if (random_.chance(ber * kWordBits)) word ^= 1U << random_.below(kWordBits);
      if ((live_lanes >> lane & 1) != 0) on_the_board_ |= Uint128{word} << (kLanes - 1 - lane) * kWordBits;
    }
  }

  void check_arrivals() {
    for (; !buffers_.arrivals.empty(); buffers_.arrivals.pop()) {
      const Packet& packet = buffers_.arrivals.front().packet;
      ASSERT_FALSE(in_flight_[packet.vc].empty()) << "seed " << rtl_seed() << ": a duplicate";
      const Packet& sent = in_flight_[packet.vc].front();
      FrameFlits found{}, expected{};
      encode_for_core(packet, found);
      encode_for_core(sent, expected);
      ASSERT_TRUE(found == expected && packet.address >> kPageBits == sent.address >> kPageBits)
          << "seed " << rtl_seed() << ": " << describe(packet) << " came for " << describe(sent);
      delivered_bytes += packet.data_flits * kFlitBytes;
      buffers_.release(packet, now_ + 10 * kNanosecond);
      in_flight_[packet.vc].pop_front();
    }
  }

  LinkParameters link_ = default_link();
  LineFormat format_ = full_format(link_);
  Random random_{rtl_seed(), "loopback"};
  BlockPtr port_ = verilated::port();
  Pin &now_pin_ = port_->pin("now_i"), &tx_settings_ = port_->pin("tx_settings_i");
  Pin &tx_pins_ = port_->pin("tx_pins_o"), &tx_framing_ = port_->pin("tx_framing_o"),
      &tx_lanes_ = port_->pin("tx_lanes_o");
  Pin &rx_pins_ = port_->pin("rx_pins_i"), &rx_framing_ = port_->pin("rx_framing_i");
  PortBuffers buffers_{1 << 30};
  TracerRelay tracers_;
  PortCounts unused_counts_{};
  CorePins core_{*port_, buffers_, tracers_, unused_counts_};
  std::array<std::deque<Packet>, kVcs> in_flight_;
  std::array<Uint128, kLanes> wires_{};
  Uint128 on_the_board_ = 0;
  Uint128 framing_ = 0;
  Time now_ = 0;
};

TEST(RtlWholePort, DeliversExactlyOnceAndInOrderThroughErrors) {
  Loopback port;
  port.run(200, 0);
  ASSERT_EQ(port.state(), LinkState::Active);
  EXPECT_EQ(port.width(), 4);
  port.ber = 2e-5;
  port.run(std::max<std::int64_t>(rtl_cycles(), 5'000), 0.5);
  port.ber = 0;
  port.run(2'000, 0);
  EXPECT_EQ(port.undelivered(), 0);
  const PortCounts counts = port.counts();
  EXPECT_GT(counts.crc_flit_errors, 0);
  EXPECT_GT(counts.replays_tx, 0);
  EXPECT_EQ(counts.data_tx_bytes, port.delivered_bytes);
  EXPECT_EQ(counts.data_rx_bytes, port.delivered_bytes);
  EXPECT_EQ(counts.raw_rx_bytes, counts.raw_tx_bytes);
}

TEST(RtlWholePort, RetrainsOnTheLanesThatAreLeft) {
  Loopback port;
  port.run(500, 0.5);
  port.live_lanes = 0b1101;
  port.run(2'000, 0.5);
  port.run(1'500, 0);
  EXPECT_EQ(port.state(), LinkState::Active);
  EXPECT_EQ(port.width(), 2);
  EXPECT_EQ(port.counts().recoveries_succeeded, 1);
  EXPECT_EQ(port.undelivered(), 0);

  port.live_lanes = 0xF;
  port.command(LinkState::Recovery);
  port.run(300, 0);
  EXPECT_EQ(port.width(), 4);
}

TEST(RtlWholePort, RestsWhenIdleAndWakesForTraffic) {
  for (const auto& [policy, state] :
       {std::pair(IdlePolicy::Sleep, LinkState::Sleep), {IdlePolicy::SingleLane, LinkState::SingleLane}}) {
    Loopback port(policy);
    port.run(700, 0);
    EXPECT_EQ(port.state(), state);
    port.run(300, 0.5);
    EXPECT_EQ(port.state(), LinkState::Active);
    port.run(700, 0);
    EXPECT_EQ(port.counts().low_power_entries, 2);
    EXPECT_GT(port.delivered_bytes, 0);
    EXPECT_EQ(port.undelivered(), 0);
  }
}

}  // namespace
}  // namespace nvlsim::test
