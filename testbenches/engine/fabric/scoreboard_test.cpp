// The checker is checked: each kind of damage must make it fire.
#include <gtest/gtest.h>

#include "nvlsim/engine/fabric/fabric.h"
#include "nvlsim/engine/simulation/child_process.h"
#include "nvlsim/hardware/traffic/synthetic.h"
#include "support/simulation.h"

namespace nvlsim::test {
namespace {

/// A transmitter that miscounts where each replay begins.
class BrokenReplay final : public LinkMonitor {
 public:
  explicit BrokenReplay(int error) : error_(error) {}

  void on_sent(const ManagedEnd& /*end*/, const Frame& frame) override {
    auto& header = const_cast<LinkHeader&>(frame.link);
    if (header.kind == FrameKind::Marker && header.is_replay) header.next_sequence += error_;
  }

 private:
  int error_;
};

Integrity integrity_with_replay_off_by(int error, const std::string& noisy_direction) {
  const auto run = [&] {
    Scenario scenario =
        scenario_of({"pair", {}, ber_fault(noisy_direction, noisy_direction.ends_with("tx") ? 1e-5 : 2e-2)});
    scenario.work = SyntheticTraffic{.pattern = "stream", .load = 0.02};
    Fabric fabric("fabric", scenario);
    SyntheticDriver driver(scenario, fabric.endpoints(), fabric.scoreboard(), fabric.manager());
    fabric.manager().on_start([&](Time start) { driver.start(start, fabric.manager().starting_routes()); });
    BrokenReplay saboteur(error);
    fabric.link_end(PortId{0}).watch_frames(saboteur);
    sc_core::sc_start();
    return to_json({.integrity = fabric.scoreboard().integrity()});
  };
  return result_from_json(run_in_child(run)).integrity.value();
}

TEST(Scoreboard, FiresWhenTheReplayLogicIsBroken) {
  EXPECT_TRUE(integrity_with_replay_off_by(0, "gpu0.link0.tx").intact());
  EXPECT_GT(integrity_with_replay_off_by(-1, "gpu0.link0.tx").lost, 0);
  // Here only ACKs are lost, so a replay holds packets that have arrived already.
  EXPECT_EQ(integrity_with_replay_off_by(0, "gpu0.link0.rx").duplicated, 0);
  EXPECT_GT(integrity_with_replay_off_by(+1, "gpu0.link0.rx").duplicated, 0);
}

TEST(Scoreboard, TellsReorderingFromSprayingAndSeesAChangedAddress) {
  const MulticastGroups no_groups;
  Scoreboard scoreboard(2);
  DeliveryLog source(DeviceId{0}, no_groups, scoreboard);
  DeliveryLog target(DeviceId{1}, no_groups, scoreboard);
  std::array<Packet, 4> packets;
  for (std::size_t n = 0; n < packets.size(); ++n) {
    source.on_issue(packets[n], 0);
    packets[n].tracer.leave_by(n == 1 ? 5 : 0);
  }
  source.deliver();
  for (const int n : {1, 0}) target.on_delivery(packets[n], 1);
  target.deliver();
  scoreboard.catch_up();
  EXPECT_EQ(scoreboard.integrity().reordered, 0);
  EXPECT_EQ(scoreboard.integrity().lost, 2);

  packets[2].address ^= 16;
  for (const int n : {3, 2}) target.on_delivery(packets[n], 2);
  target.deliver();
  scoreboard.catch_up();
  EXPECT_EQ(scoreboard.integrity().reordered, 1);
  EXPECT_EQ(scoreboard.integrity().corrupted, 1);
  EXPECT_EQ(scoreboard.integrity().lost, 0);
}

}  // namespace
}  // namespace nvlsim::test
