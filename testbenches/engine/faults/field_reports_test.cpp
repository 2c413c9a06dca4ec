// Each example in traces/field-reports shows the pattern that its source reports.
#include <set>

#include "engine/faults/fault_bench.h"

namespace nvlsim::test {
namespace {

Count errors_of(const PortCounts& counts) {
  return counts.crc_flit_errors + counts.fec_uncorrectable + counts.replays_tx + counts.plr_retries +
         counts.recoveries_succeeded + counts.recoveries_failed;
}

double slowdown_of(const Rig& rig, const Result& result) {
  return in_units(result.sim_time,
                  run_series(healthy(rig), {all_reduce(result.collectives.at(0).size_bytes)}).sim_time);
}

TEST(FieldReports, ABadTraceShowsAsCrcErrorsAtOneEndAndReplaysAtTheOther) {
  const Rig rig{"v100-quad", {}, example("field-reports/v100-bad-trace")};
  const Result idle = run_idle(rig, kSecond);
  EXPECT_EQ(port(idle, "gpu2.link0").counters.values.crc_flit_errors, 65'535);
  EXPECT_EQ(total(idle).replays_tx, 0);

  const Result busy = run_series(rig, {all_reduce(16 << 20)});
  EXPECT_TRUE(busy.succeeded());
  const PortCounts& far_end = truth(busy, port(busy, "gpu2.link0").peer);
  EXPECT_GT(far_end.replays_tx, 10 * (1 + truth(busy, "gpu2.link0").replays_tx));
  EXPECT_EQ(far_end.crc_flit_errors + total(busy).recoveries_succeeded, 0);
}

TEST(FieldReports, OneLinkFlapsForFiveDaysAndThenTakesTheJobWithIt) {
  const Result result = run_burn_in(
      {"gb200-nvl72", {"fabric.on_link_failure=abort"}, example("field-reports/gb200-flapping-link")},
      121 * kHour);
  EXPECT_THAT(reason_of(result), HasSubstr("in FAULT: gpu21.link1"));
  EXPECT_EQ(result.sim_time / kHour, 120);
  EXPECT_THAT(failed_links(result), ElementsAre("gpu21.link1"));
  const PortRecord& flapping = port(result, "gpu21.link1");
  EXPECT_NEAR(flapping.counters.values.recoveries_succeeded, 505, 70);
  EXPECT_GT(flapping.counters.values.recoveries_failed, 0);
  EXPECT_EQ(errors_of(total(result, "gpu")), errors_of(flapping.truth.values));
}

TEST(FieldReports, AStalledSwitchPortFailsTheJobWithCleanCounters) {
  for (const auto& [level, bytes] : {std::pair(Fidelity::Packet, 1 << 20), {Fidelity::Flow, 1 << 30}}) {
    const Result result = run_series(
        {"gb200-nvl72", {"gpu.request_timeout=15min"}, example("field-reports/gb200-silent-stall"), level},
        {all_reduce(bytes)});
    EXPECT_THAT(reason_of(result), HasSubstr("for 900 s; caused by port_stall switch7.port30.rx"));
    EXPECT_EQ(result.sim_time / kSecond, 900);
    EXPECT_EQ(errors_of(total(result)), 0);
    EXPECT_EQ(std::ranges::count(result.ports, "active", &PortRecord::state), 2592);
  }
}

TEST(FieldReports, TheSwitchesMissADeadGpuLongAfterAndAllAtOnce) {
  for (const auto& [level, bytes] : {std::pair(Fidelity::Packet, 1 << 24), {Fidelity::Flow, 1 << 30}}) {
    const Result result =
        run_series({"hgx-h100", {}, example("field-reports/gpu-off-the-bus"), level}, {all_reduce(bytes)});
    EXPECT_THAT(reason_of(result), HasSubstr("caused by gpu_down gpu3"));
    std::set<std::string> complainers;
    for (const Event& event : events_of(result, "fault")) {
      EXPECT_NEAR(in_units(event.time, kSecond), 11.905, 0.005);
      complainers.insert(event.place.substr(0, event.place.find('.')));
    }
    EXPECT_THAT(complainers, ElementsAre("switch0", "switch1", "switch2", "switch3"));
  }
}

TEST(FieldReports, TwoInactiveLinksLeaveAMeshFourOfItsSixRings) {
  const Rig rig =
      unfettered({"dgx1-v100", {}, example("field-reports/v100-two-links-inactive"), Fidelity::Flow});
  const Result result = run_series(rig, {all_reduce(1 << 30)});
  for (int link = 0; link < 6; ++link)
    EXPECT_EQ(port(result, fmt::format("gpu0.link{}", link)).state,
              link == 3 || link == 5 ? "fault" : "active");
  EXPECT_NEAR(slowdown_of(rig, result), 6.0 / 4, 0.03);
}

TEST(FieldReports, APartlySeatedBridgeIsSlowToTrainAndLeavesThreeLinks) {
  const Rig rig =
      unfettered({"a100-pcie-bridge", {}, example("field-reports/partly-seated-bridge"), Fidelity::Flow});
  const Result result = run_series(rig, {all_reduce(1 << 30)});
  EXPECT_EQ(std::ranges::count(result.ports, "active", &PortRecord::state), 2 * 3);
  EXPECT_GT(result.training_time, 4 * kSecond);
  EXPECT_NEAR(slowdown_of(rig, result), 4, 0.05);
}

}  // namespace
}  // namespace nvlsim::test
