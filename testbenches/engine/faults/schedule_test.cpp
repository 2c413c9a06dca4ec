// From a fault file to episodes.
#include "nvlsim/data/faults/schedule.h"

#include <cmath>
#include <map>

#include "engine/faults/fault_bench.h"
#include "support/refusal.h"

namespace nvlsim::test {
namespace {

struct Scheduled {
  explicit Scheduled(const Rig& rig)
      : scenario(scenario_of(rig)),
        schedule(scenario.faults, scenario.system.topology, scenario.parameters(), rig.seed) {}

  std::vector<Time> beginnings(std::string_view target) const {
    std::vector<Time> times;
    for (const Episode& episode : schedule.episodes()) {
      if (episode.target == target) times.push_back(episode.at);
    }
    return times;
  }

  Scenario scenario;
  FaultSchedule schedule;
};

TEST(Schedule, APeriodicFaultComesUntilItIsToldToStop) {
  const Scheduled flaps(
      {"pair", {}, fault("link_down", "gpu0", "at = '1ms'\nevery = '2ms'\nduration = '1us'\nuntil = '7ms'")});
  EXPECT_THAT(flaps.beginnings("gpu0"), ElementsAre(kMillisecond, 3 * kMillisecond, 5 * kMillisecond));
}

TEST(Schedule, RandomFaultsAreARenewalProcessOnEachLink) {
  const Scheduled random(
      {"hgx-a100", {}, fault("link_down", "*", "mtbf = '3s'\nduration = '1s'\nuntil = '400s'")});
  std::map<std::string_view, Time> repaired;
  double waits = 0;
  double long_waits = 0;
  for (const Episode& episode : random.schedule.episodes()) {
    const Time wait = episode.at - std::exchange(repaired[episode.target], episode.until);
    ASSERT_GE(wait, 0);
    ASSERT_EQ(episode.channels.size(), 2);
    ++waits;
    long_waits += wait > 3 * kSecond ? 1 : 0;
  }
  EXPECT_EQ(repaired.size(), 96);
  EXPECT_NEAR(waits, 96 * 400 / 4.0, 300);
  EXPECT_NEAR(long_waits / waits, std::exp(-1), 0.02);
}

TEST(Schedule, ASitesArrivalsDependOnTheSeedAndOnNoOtherSite) {
  const auto arrivals = [](const char* target, std::uint64_t seed) {
    return Scheduled({"hgx-a100",
                      {},
                      fault("lost_acks", target, "mtbf = '10h'\nduration = '1s'"),
                      Fidelity::Packet,
                      seed})
        .beginnings("gpu1.link2.rx");
  };
  EXPECT_GT(arrivals("gpu1.link2.rx", 1).size(), 10);
  EXPECT_EQ(arrivals("gpu1.link2.rx", 1), arrivals("gpu*.rx", 1));
  EXPECT_NE(arrivals("gpu1.link2.rx", 1), arrivals("gpu1.link2.rx", 2));
}

TEST(Schedule, TraysDieWholeHoweverTheyAreSpelled) {
  for (const char* target : {"switch_tray*", "switch-tray*", "Switch tray 0-8"}) {
    const Scheduled trays({"gb200-nvl72", {}, fault("switch_down", target, "mtbf = '1h'")});
    ASSERT_EQ(trays.schedule.episodes().size(), 9) << target;
    EXPECT_EQ(trays.schedule.episodes()[0].devices.size(), 2);
    EXPECT_EQ(trays.schedule.episodes()[0].channels.size(), 2 * 2 * 72);
  }
}

TEST(Schedule, ARampCountsTheErrorsOfItsIntegral) {
  const Result result =
      run_idle({"pair", {}, fault("ber", "gpu0.link0.rx", "ber = 1e-9\nramp_to = 1e-6\nramp_time = '3s'")},
               4 * kSecond);
  // 24 steps of an eighth of a second climb to the last rate, which holds for a second.
  const double ratio = std::pow(10, 1.0 / 8);
  const double expected = 200e9 * (1e-9 * (1000 - 1) / (ratio - 1) / 8 + 1e-6);
  EXPECT_NEAR(truth(result, "gpu0.link0").bit_errors, expected, 4 * std::sqrt(expected));
}

TEST(Schedule, WhatIsImpossibleIsRefusedBeforeTheRun) {
  for (const auto& [faults, message] : std::vector<std::pair<std::string, std::string>>{
           {fault("switch_down", "switch18"), "faults.toml:3"},
           {fault("switch_down", "gpu0"), "takes whole devices, such as switch2"},
           {fault("gpu_down", "gpu0.link1"), "takes whole devices"},
           {fault("gpu_down", "node18"), "faults.toml:3"},
           {fault("gpu_down", "gpu0", "at = 'boot'\nlinger = '1s'"), "dead at boot"},
           {fault("poison", "gpu0.link0.rx.lane0"), "not a lane"},
           {fault("seating", "gpu0"), "gap_mm"},
           {fault("seating", "gpu0", "gap_mm = -1"), "expected 0 to 10"},
           {fault("cooling", "rack0", "efficiency = 0"), "expected 0.05 to 1"},
           {fault("cable", "gpu0", "length_m = 2\nat = '1s'"), "wiring is fixed"},
           {fault("ber", "gpu0", "ber = 0\nramp_to = 1e-3\nramp_time = '1s'"), "expected 1e-20 to 0.5"},
           {fault("ber", "gpu0", "ber = 1e-9\nramp_to = 1e-3"), "ramp_time"},
           {fault("link_down", "gpu0", "every = '1s'\nduration = '1s'"), "shorter duration"},
           {fault("link_down", "gpu0", "every = '1s'\nmtbf = '1s'"), "not both"},
           {fault("link_down", "gpu0", "mtbf = 0"), "found 0"},
           {fault("link_down", "gpu0", "mtbf = '1h'\nat = 'boot'"), "expected a time"},
           {fault("link_down", "gpu0", "until = '1s'"), "takes a duration"},
           {fault("link_down", "gpu0", "mtbf = '1h'\nat = '2s'\nuntil = '1s'"), "after at"},
           {fault("link_down", "gpu0.link0", "every = '1ms'\nduration = '1us'"), "set until"},
           // One that begins past the horizon leaves no more room for the others.
           {fault("link_down", "gpu0.link0", "at = '300h'\nevery = '1s'\nduration = '1ms'") +
                fault("link_down", "gpu0.link0", "every = '30s'\nduration = '1s'"),
            "set until"},
           {fault("link_down", "rack0", "every = '1h'\nduration = '1us'"), "narrow the target"}}) {
    EXPECT_THAT(refusal([&faults = faults] {
                  scenario_of({"gb200-nvl72", {}, faults});
                }),
                HasSubstr(message))
        << faults;
  }
}

}  // namespace
}  // namespace nvlsim::test
