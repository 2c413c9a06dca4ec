#include "nvlsim/hardware/nvswitch/arbiter.h"

#include <gtest/gtest.h>

#include "hardware/rtl/blocks.h"
#include "hardware/rtl/lockstep.h"
#include "nvlsim/hardware/link/vc_scheduler.h"

namespace nvlsim::test {
namespace {

struct RoundRobinTwin {
  explicit RoundRobinTwin(Lockstep& owner) : bench(owner) {
    const auto weight = [&] {
      return static_cast<std::uint8_t>(bench.chance(0.1) ? 64 : bench.between(1, 4));
    };
    const VcWeights weights{weight(), weight()};
    scheduler = VcScheduler(weights);
    for (Vc vc = 0; vc < kVcs; ++vc)
      bench.pin("weights_i").set_bits(7 * vc, 7, vc % 2 == 0 ? weights.request : weights.response);
  }

  void step() {
    if (bench.chance(0.2)) requests = bench.random.below(1 << kVcs);
    bench.drive("requests_i", requests);
    if (requests == 0) return bench.expect("grant_o", 0);
    const Vc vc = scheduler.pick(requests);
    bench.expect("index_o", vc);
    bench.expect("grant_o", 1U << vc);
  }

  Lockstep& bench;
  VcScheduler scheduler;
  unsigned requests = 0;
};

TEST(RtlLockstep, rr_arbiter) { Lockstep(verilated::rr_arbiter()).run<RoundRobinTwin>(); }

struct MatcherTwin {
  MatcherTwin(Lockstep& owner, const char* name, int port_count, int iterations)
      : bench(owner), ports(port_count), arbiter(arbiters().make(name, {ports, iterations, bench.random})) {}

  void step() {
    const double load = bench.random.uniform();
    Uint128 asked = 0;
    Requests requests;
    for (int pair = 0; pair < ports * ports; ++pair) {
      if (!bench.chance(load)) continue;
      asked |= Uint128{1} << pair;
      requests.outputs.add(pair / ports);
      requests.inputs[pair / ports].add(pair % ports);
    }
    bench.drive("requests_i", asked);

    std::vector<Match> matches;
    arbiter->match(requests, matches);
    Uint128 matched = 0;
    for (const Match match : matches) matched |= Uint128{1} << (match.output * ports + match.input);
    bench.expect("matches_o", matched);
    bench.reach("every port matched", std::ssize(matches) == ports);
  }

  Lockstep& bench;
  int ports;
  std::unique_ptr<Arbiter> arbiter;
};

TEST(RtlLockstep, islip_arbiter) { Lockstep(verilated::islip_arbiter()).run<MatcherTwin>("islip", 5, 2); }

TEST(RtlLockstep, rr_matcher) { Lockstep(verilated::rr_matcher()).run<MatcherTwin>("round_robin", 4, 3); }

}  // namespace
}  // namespace nvlsim::test
