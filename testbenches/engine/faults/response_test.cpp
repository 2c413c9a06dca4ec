// What the fabric does about links and devices that fail, and what its log says of it.
#include "engine/faults/fault_bench.h"

namespace nvlsim::test {
namespace {

TEST_P(AtEveryLevel, ALinkReturnsAfterItsRepairAndDeliversNothingStale) {
  const Rig rig = quick_to_train(
      unfettered({"pair",
                  {"topology.links=2", "fabric.return_delay=5us", "fabric.on_link_failure=reroute"},
                  fault("link_down", "gpu0.link1", "at = '5us'\nduration = '30us'"),
                  GetParam()}));
  const std::vector series(8, all_reduce(1 << 19));
  const Result result = run_series(rig, series);
  EXPECT_TRUE(result.succeeded());
  for (const CollectiveRecord& record : result.collectives) EXPECT_EQ(record.wrong_bytes.value_or(0), 0);
  const std::vector<Event> reroutes = events_of(result, "reroute");
  ASSERT_EQ(reroutes.size(), 2);
  EXPECT_EQ(reroutes[1].detail, "with every link");
  EXPECT_EQ(events_of(result, "repaired").at(0).time, 35 * kMicrosecond);
  EXPECT_EQ(events_of(result, "restart").at(0).time, 41 * kMicrosecond);
  const auto usual = static_cast<double>(run_series(healthy(rig), series).collectives.back().duration);
  EXPECT_NEAR(result.collectives.back().duration / usual, 1, 0.02);

  const Result left_down = run_series(with(rig, {"fabric.on_repair=leave_down"}), series);
  EXPECT_EQ(port(left_down, "gpu0.link1").state, "fault");
  EXPECT_GT(left_down.collectives.back().duration / usual, 1.6);
}

TEST(Repair, WidensALinkThatHadLostALane) {
  const Rig rig{"pair", {}, fault("lane_down", "gpu0.link0.rx.lane0", "duration = '5ms'")};
  EXPECT_EQ(port(run_idle(rig, 14 * kMillisecond), "gpu0.link0").active_lanes, 2);
  EXPECT_EQ(port(run_idle(rig, 16 * kMillisecond), "gpu0.link0").active_lanes, 4);
}

TEST_P(AtEveryLevel, TheJobWaitsOutTheDetectionDelay) {
  const Rig rig = rerouting(
      unfettered({"pair", {"topology.links=2"}, fault("link_down", "gpu0.link1", "at = '3us'"), GetParam()}));
  const Time at_once = run_series(rig, {all_reduce(1 << 18)}).sim_time;
  const Result late = run_series(with(rig, {"fabric.detection_delay=2s"}), {all_reduce(1 << 18)});
  EXPECT_TRUE(late.succeeded());
  EXPECT_NEAR(in_units(late.sim_time - at_once, kMicrosecond), 2e6, 1);
}

TEST(Monitor, RaisesItsAlarmWhenTheErrorsOfAWindowReachItsThreshold) {
  const auto run = [](double ber, const std::string& action) {
    return run_idle({"pair",
                     {"link.monitor.errors=30", "link.monitor.action=" + action},
                     fault("ber", "gpu0.link0.rx", fmt::format("ber = {}\nat = '1h'\nduration = '5s'", ber))},
                    2 * kHour);
  };
  // The link carries 2e11 bits a second.
  EXPECT_THAT(events_of(run(3e-11, "report"), "error_rate"), IsEmpty());
  const Result reported = run(5e-10, "report");
  ASSERT_EQ(events_of(reported, "error_rate").size(), 1);
  EXPECT_EQ(events_of(reported, "error_rate")[0].time, kHour + kSecond);
  EXPECT_EQ(events_of(reported, "error_rate", "gpu0.link0").at(0).cause, "ber gpu0.link0.rx");
  EXPECT_EQ(total(reported).recoveries_succeeded, 0);
  EXPECT_EQ(truth(run(5e-10, "recover"), "gpu0.link0").recoveries_succeeded, 5);

  const Result downed = run(5e-10, "link_down");
  EXPECT_EQ(events_of(downed, "fault").at(0).detail, "error rate");
  EXPECT_EQ(port(downed, "gpu0.link0").state, "active");
}

TEST(Budget, GivesUpALinkThatRecoversTooOften) {
  const Result result =
      run_idle({"pair",
                {"fabric.recovery_budget=5", "fabric.on_repair=leave_down"},
                fault("link_down", "gpu0", "every = '1s'\nduration = '10us'\nuntil = '20s'")},
               20 * kSecond);
  EXPECT_EQ(truth(result, "gpu0.link0").recoveries_succeeded, 5);
  EXPECT_EQ(port(result, "gpu0.link0").state, "fault");
}

TEST(StartUp, LeavesOutWhatThePolicySays) {
  const auto run = [](const std::string& policy, int gpus) {
    return run_collective(unfettered({"hgx-a100",
                                      {"fabric.on_startup_failure=" + policy},
                                      fault("no_lock", "gpu7.link3"),
                                      Fidelity::Flow}),
                          all_reduce(1 << 30), Algorithm::Ring, gpus);
  };
  const auto links_down = [](const Result& result) {
    return std::ranges::count(result.ports, "fault", &PortRecord::state) / 2;
  };
  const Result without_link = run("drop_link", 4);
  EXPECT_EQ(links_down(without_link), 1);

  const Result without_switch = run("drop_switch", 4);
  EXPECT_EQ(links_down(without_switch), 16);
  EXPECT_NEAR(in_units(without_switch.sim_time, without_link.sim_time), 6.0 / 5, 0.01);
  for (const Event& event : events_of(without_switch, "fault")) EXPECT_EQ(event.cause, "no_lock gpu7.link3");

  EXPECT_EQ(links_down(run("drop_gpu", 4)), 12);
  EXPECT_TRUE(run("drop_gpu", 4).succeeded());
  EXPECT_THAT(reason_of(run("drop_gpu", 8)), HasSubstr("cannot reach"));
  EXPECT_THAT(reason_of(run("abort", 4)), HasSubstr("did not train"));
}

TEST_P(AtEveryLevel, AGpuThatIsCutOffFailsTheJobUnderEitherPolicy) {
  for (const std::string kind : {"gpu_down", "link_down"}) {
    for (const std::string policy : {"reroute", "abort"}) {
      const Result result = run_series(unfettered({"hgx-a100",
                                                   {"fabric.on_link_failure=" + policy},
                                                   fault(kind, "gpu2", "at = '2us'"),
                                                   GetParam()}),
                                       {all_reduce(1 << 18)});
      EXPECT_THAT(reason_of(result), testing::EndsWith("caused by " + kind + " gpu2"));
    }
  }
}

TEST(DeadGpu, FailsOnlyAJobThatItIsPartOfEvenIfNobodyMissesIt) {
  const Rig rig{"hgx-a100", {}, fault("gpu_down", "gpu7", "at = '1us'\nduration = '1us'")};
  EXPECT_EQ(reason_of(run_series(rig, {all_reduce(1024)}, kMillisecond)),
            "gpu7 was lost; caused by gpu_down gpu7");
  EXPECT_TRUE(run_collective(rig, all_reduce(1024), Algorithm::Ring, 4).succeeded());
}

TEST(Causes, AreTheFaultsOfTheLinkAndOfTheMoment) {
  const Result result = run_idle({"hgx-a100",
                                  {},
                                  fault("ber", "gpu*", "ber = 1e-12") + example("dying-link") +
                                      fault("lane_stuck", "gpu4.link0.tx.lane0", "at = '600us'")},
                                 2 * kMillisecond);
  EXPECT_EQ(events_of(result, "recovery", "gpu2").at(0).cause, "lane_down gpu2.link5.rx.lane1");
  EXPECT_EQ(events_of(result, "recovery", "gpu4").at(0).cause, "lane_stuck gpu4.link0.tx.lane0");
  EXPECT_EQ(events_of(result, "fault", "switch").at(0).cause, "link_down gpu2.link5");
  EXPECT_EQ(events_of(result, "reroute").at(0).cause, "link_down gpu2.link5");
  EXPECT_THAT(events_of(result, "injected", "gpu2").at(0).ports, ElementsAre("gpu2.link5"));
}

/// With one link at half its width, over the healthy time.
double slowdown_with(const std::string& spray, const char* system, Fidelity level,
                     const Collective& collective) {
  const Rig rig = unfettered(
      {system, {"gpu.spray=" + spray}, fault("lane_down", "gpu1.link0.rx.lane0", "at = 'boot'"), level});
  return in_units(run_series(rig, {collective}).sim_time, run_series(healthy(rig), {collective}).sim_time);
}

TEST(NarrowLink, SlowsAllOfAnNvl72UnlessSprayingAdapts) {
  const Collective large = all_reduce(std::int64_t{8} << 30);
  EXPECT_NEAR(slowdown_with("hash", "gb200-nvl72", Fidelity::Flow, large), 2, 0.03);
  EXPECT_NEAR(slowdown_with("adaptive", "gb200-nvl72", Fidelity::Flow, large), 18 / 17.5, 0.005);
}

TEST(NarrowLink, IsSteeredRoundAlikeByFlowsAndByPackets) {
  const Collective send{.kind = CollectiveKind::Send, .bytes = 32 << 20};
  for (const char* system : {"hgx-a100", "a100-pcie-bridge"}) {
    EXPECT_NEAR(slowdown_with("adaptive", system, Fidelity::Flow, send),
                slowdown_with("adaptive", system, Fidelity::Packet, send), 0.05)
        << system;
  }
}

TEST(Reduction, HasEachTermOnceWhereverATrunkOrALinkDies) {
  const ScratchFolder folder;
  const std::string three_leaves_and_two_spines = folder.write("system.toml", R"(
      link.generation = 4
      devices = {gpus = 3, switches = 5}
      wire = [{from = "gpu0", to = "switch0", repeat = 3}, {from = "switch0-2", to = "switch3-4"}])");
  for (const char* trunk : {"switch2.port1", "switch0.port2"}) {
    const Result result =
        run_series({three_leaves_and_two_spines, {}, fault("link_down", trunk, "at = 'boot'"), Fidelity::Bit},
                   {all_reduce(1 << 14)}, 0, Algorithm::Nvls);
    EXPECT_EQ(result.collectives.at(0).algorithm, "nvls");
    EXPECT_TRUE(result.succeeded()) << trunk;
  }
}

TEST(DeadTray, CostsLaterRingsAnEighth) {
  const Rig rig = rerouting(unfettered({"gb200-nvl72", {}, example("dead-tray"), Fidelity::Flow}));
  const std::vector series(2, all_reduce(std::int64_t{8} << 30));
  const Result sound = run_series(healthy(rig), series);
  const Result result = run_series(rig, series);
  ASSERT_TRUE(result.succeeded());
  EXPECT_GT(sound.collectives[0].duration, events_of(result, "reroute").at(0).time);
  EXPECT_EQ(total(result, "gpu").data_rx_bytes, total(sound, "gpu").data_rx_bytes);
  EXPECT_NEAR(in_units(result.collectives[1].duration, sound.collectives[1].duration), 9.0 / 8, 0.002);

  EXPECT_THAT(reason_of(run_series(with(rig, {"fabric.on_link_failure=abort"}), series)),
              testing::ContainsRegex("in FAULT: gpu0.link8 to switch8.*caused by switch_down switch_tray4"));
}

TEST(DeadTray, LosesNothingAndAppliesNothingTwice) {
  const Result result = run_series(
      rerouting(unfettered({"gb200-nvl72", {}, fault("switch_down", "switch_tray4", "at = '40us'")})),
      {all_reduce(72 * 4608)});
  EXPECT_TRUE(result.succeeded());
  EXPECT_GT(total(result).discards_tx, 0);
}

}  // namespace
}  // namespace nvlsim::test
