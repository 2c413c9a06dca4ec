// A dead link ends a job by default, and a result names each policy that decided its outcome.
#include "engine/faults/fault_bench.h"

namespace nvlsim::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::Not;

auto names_policy(const std::string& setting, const std::string& alternative) {
  return Contains(AllOf(HasSubstr(setting), HasSubstr(alternative)));
}

TEST(DeadLink, EndsTheJobUpToGeneration5) {
  for (int generation = 1; generation <= 6; ++generation) {
    const Result result = run_series({"pair",
                                      {"topology.links=2", fmt::format("link.generation={}", generation)},
                                      fault("link_down", "gpu0.link1")},
                                     {all_reduce(1 << 18)});
    EXPECT_EQ(result.succeeded(), generation == 6) << generation;
    EXPECT_THAT(result.notes, generation == 6 ? names_policy("fabric.on_link_failure is reroute", "abort")
                                              : names_policy("fabric.on_link_failure is abort", "reroute"));
  }
}

TEST_P(AtEveryLevel, ALinkThatRecoversIsNotDead) {
  const Result result =
      run_series({"pair", {}, fault("link_down", "gpu0.link0", "at = '2us'\nduration = '150us'"), GetParam()},
                 {all_reduce(1 << 16)});
  EXPECT_TRUE(result.succeeded());
  EXPECT_EQ(total(result).recoveries_succeeded, 2);
  EXPECT_THAT(result.notes, Not(Contains(HasSubstr("fabric.on_link_failure"))));
}

TEST(DeadLink, SparesAJobThatCannotUseIt) {
  const ScratchFolder folder;
  const std::string two_leaves = folder.write("system.toml", R"(
      link.generation = 4
      devices = {gpus = 4, switches = 3}
      wire = [{from = "gpu0-1", to = "switch0", repeat = 2}, {from = "switch0-1", to = "switch2", links = 2}])");
  for (const Fidelity level : {Fidelity::Packet, Fidelity::Flow}) {
    for (const char* link : {"gpu3.link0", "switch2.port0"}) {
      const Rig rig{two_leaves, {}, fault("link_down", link), level};
      const auto run_on = [&](int gpus) {
        Scenario scenario = scenario_of(rig);
        scenario.work = series_of({all_reduce(1 << 16)}, gpus, kMillisecond, Algorithm::Ring);
        return simulate(scenario);
      };
      EXPECT_TRUE(run_on(2).succeeded()) << link;
      EXPECT_THAT(run_on(2).notes, Not(Contains(HasSubstr("fabric.on_link_failure"))));
      EXPECT_THAT(reason_of(run_on(4)), HasSubstr("fabric.on_link_failure is abort")) << link;
    }
  }
}

TEST(DeadLink, EndsNeitherABurnInNorAnIdleFabricUnlessAsked) {
  const Rig rig{"pair", {"topology.links=2"}, fault("link_down", "gpu0.link1", "at = '1s'")};
  EXPECT_EQ(run_burn_in(rig, kHour).sim_time, kHour);
  EXPECT_EQ(run_idle(rig, kHour).sim_time, kHour);
  EXPECT_EQ(run_idle(with(rig, {"fabric.on_link_failure=abort"}), kHour).sim_time / kSecond, 1);
}

TEST(Policies, AreNamedWithTheirAlternatives) {
  struct Case {
    std::string faults;
    std::vector<std::string> settings;
    std::string named;
    std::string alternative;
    bool completes;
  };
  const std::string lane = fault("lane_down", "gpu0.link1.rx.lane0");
  const std::string no_lock = fault("no_lock", "gpu0.link1");
  const std::string passing = fault("lane_down", "gpu0.link1.rx.lane0", "duration = '200us'");
  for (const auto& [faults, settings, named, alternative, completes] : std::vector<Case>{
           {lane, {}, "link.on_lane_failure is reduce_width", "link_down", true},
           {lane,
            {"link.on_lane_failure=link_down"},
            "link.on_lane_failure is link_down",
            "reduce_width",
            false},
           {no_lock, {}, "fabric.on_startup_failure is drop_link", "abort", true},
           {no_lock, {"fabric.on_startup_failure=drop_switch"}, "is drop_switch", "drop_link", true},
           {no_lock,
            {"fabric.on_startup_failure=abort"},
            "fabric.on_startup_failure is abort",
            "drop_link",
            false},
           {fault("rate_limit", "gpu0.link1", "gbps = 30"), {}, "link.training.rate_steps is 2", "1", true},
           {passing, {"fabric.return_delay=1us"}, "fabric.on_repair is restore", "leave_down", true},
           {passing,
            {"fabric.return_delay=1us", "fabric.on_repair=leave_down"},
            "is leave_down",
            "restore",
            true},
           {fault("link_down", "gpu0.link1", "every = '200us'\nduration = '10us'\nuntil = '1ms'"),
            {"fabric.recovery_budget=2"},
            "fabric.recovery_budget is 2",
            "0",
            false},
           {ber_fault("gpu0.link1", 1e-5),
            {"link.monitor.errors=2", "link.monitor.window=10us", "link.monitor.action=link_down"},
            "link.monitor.action is link_down",
            "report",
            false}}) {
    const Result result = run_series({"hgx-a100", settings, faults}, {all_reduce(1 << 12)}, kMillisecond);
    EXPECT_EQ(result.succeeded(), completes) << named;
    EXPECT_THAT(result.notes, names_policy(named, alternative));
  }
  EXPECT_THAT(run_series({"hgx-a100", {}, ber_fault("gpu0.link1", 1e-7)}, {all_reduce(1 << 12)}).notes,
              IsEmpty());
}

}  // namespace
}  // namespace nvlsim::test
