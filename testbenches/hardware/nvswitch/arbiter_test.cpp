#include "nvlsim/hardware/nvswitch/arbiter.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "nvlsim/hardware/link/vc_scheduler.h"

namespace nvlsim {
namespace {

std::unique_ptr<Arbiter> arbiter(const std::string& name, int ports, int iterations) {
  return arbiters().make(name, {ports, iterations, Random(1, name)});
}

Requests random_requests(int ports, double density, Random& random) {
  Requests requests{.waiting_since = [](int input, int output) {
    return static_cast<Time>(mix(input * 131 + output) >> 1);
  }};
  for (int output = 0; output < ports; ++output) {
    for (int input = 0; input < ports; ++input) {
      if (!random.chance(density)) continue;
      requests.inputs[output].add(input);
      requests.outputs.add(output);
    }
  }
  return requests;
}

/// The share of the ports that are matched once all queues have been full for a while.
double saturated_throughput(const std::string& name, int ports) {
  Random random(1, "full");
  const Requests full = random_requests(ports, 1, random);
  const auto single_pass = arbiter(name, ports, 1);
  std::vector<Match> matches;
  for (int round = 0; round < 1200; ++round) {
    if (round == 200) matches.clear();
    single_pass->match(full, matches);
  }
  return static_cast<double>(matches.size()) / 1000 / ports;
}

TEST(Arbiter, EveryKindGivesAValidAndWithEnoughIterationsMaximalMatching) {
  Random random(1, "requests");
  for (const std::string& name : arbiters().names()) {
    const auto under_test = arbiter(name, 72, 72);
    for (int trial = 0; trial < 50; ++trial) {
      const Requests requests = random_requests(72, 0.2 * random.uniform() + 0.01, random);
      std::vector<Match> matches;
      under_test->match(requests, matches);
      PortMask inputs;
      PortMask outputs;
      for (const auto [input, output] : matches) {
        ASSERT_TRUE(requests.inputs[output].has(input) && !inputs.has(input) && !outputs.has(output)) << name;
        inputs.add(input);
        outputs.add(output);
      }
      for (const int output : requests.outputs - outputs)
        ASSERT_TRUE((requests.inputs[output] - inputs).empty()) << name;
    }
  }
}

TEST(Arbiter, OnePassUnderFullLoadGivesTheTextbookFigures) {
  EXPECT_EQ(saturated_throughput("islip", 64), 1);
  EXPECT_EQ(saturated_throughput("wavefront", 64), 1);
  EXPECT_NEAR(saturated_throughput("pim", 64), 1 - std::pow(63.0 / 64, 64), 0.005);
  // Its pointers move in step, so every output grants the same input.
  EXPECT_EQ(saturated_throughput("round_robin", 64), 1.0 / 64);
}

TEST(Arbiter, RivalsForOneOutputTakeTurns) {
  for (const char* name : {"islip", "round_robin", "lru", "wavefront"}) {
    Requests requests;
    requests.outputs.add(70);
    for (const int input : {0, 1, 65}) requests.inputs[70].add(input);
    const auto under_test = arbiter(name, 72, 1);
    std::vector<Match> matches;
    for (int round = 0; round < 30; ++round) under_test->match(requests, matches);
    for (const int input : {0, 1, 65})
      EXPECT_EQ(std::ranges::count(matches, input, &Match::input), 10) << name;
  }
}

TEST(Arbiter, OldestFirstServesTheOldest) {
  Requests requests{.waiting_since = [](int input, int /*output*/) { return Time{input == 5 ? 10 : 20}; }};
  requests.outputs.add(0);
  for (const int input : {1, 5, 7}) requests.inputs[0].add(input);
  std::vector<Match> matches;
  arbiter("oldest_first", 8, 1)->match(requests, matches);
  EXPECT_EQ(matches.at(0).input, 5);
}

TEST(VcScheduler, SharesByWeight) {
  VcScheduler scheduler({.request = 3, .response = 1});
  std::array<int, kVcs> served{};
  for (int packet = 0; packet < 400; ++packet) ++served[scheduler.pick(0b0011)];
  EXPECT_EQ(served, (std::array{300, 100, 0, 0}));
}

}  // namespace
}  // namespace nvlsim
