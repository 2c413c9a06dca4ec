// Saturating reads and writes, with the smallest buffers, on random graphs with dead links.
//
// NVLSIM_TOPOLOGIES=200 runs more than the usual few.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cstdlib>

#include "nvlsim/base/core/random.h"
#include "nvlsim/base/core/units.h"
#include "nvlsim/base/topology/routes.h"
#include "support/files.h"
#include "support/simulation.h"

namespace nvlsim::test {
namespace {

/// A ring with some chords, which is rich in cycles: of switches with GPUs on them, or of GPUs that forward.
std::string random_system(Random& random) {
  const bool forwards = random.chance(0.4);
  const std::uint32_t nodes = 5 + random.below(10);
  const char* stem = forwards ? "gpu" : "switch";
  std::string text = fmt::format("devices = {{ gpus = {}, switches = {}, forwarding = {} }}\n", nodes,
                                 forwards ? 0 : nodes, forwards);
  const auto join = [&](const char* from_stem, std::uint32_t from, std::uint32_t to, std::uint32_t links) {
    text +=
        fmt::format("[[wire]]\nfrom = '{}{}'\nto = '{}{}'\nlinks = {}\n", from_stem, from, stem, to, links);
  };
  for (std::uint32_t node = 0; node < nodes; ++node) {
    join(stem, node, (node + 1) % nodes, 1);
    if (random.chance(0.35)) join(stem, node, (node + 2 + random.below(nodes - 3)) % nodes, 1);
    if (!forwards) join("gpu", node, node, 2);
  }
  return text;
}

bool all_reach_each_other(const Topology& topology, const std::vector<PortId>& dead) {
  const Routes routes(topology, dead);
  for (int from = 0; from < topology.gpu_count(); ++from) {
    for (int to = 0; to < topology.gpu_count(); ++to) {
      if (from != to && routes.from(DeviceId(from), DeviceId(to)).ports.empty()) return false;
    }
  }
  return true;
}

/// Up to three, without whose links every GPU still reaches every other.
std::vector<PortId> spare_ports(const Topology& topology, Random& random) {
  std::vector<PortId> dead;
  for (int tries = 0; tries < 3; ++tries) {
    dead.push_back(PortId(random.below(static_cast<std::uint32_t>(topology.ports.size()))));
    if (!all_reach_each_other(topology, dead)) dead.pop_back();
  }
  return dead;
}

class Deadlock : public testing::TestWithParam<std::string> {};

TEST_P(Deadlock, NeverComes) {
  const char* const wanted = std::getenv("NVLSIM_TOPOLOGIES");
  int with_dead_links = 0;
  for (std::int64_t number = 1; number <= (wanted != nullptr ? parse_integer(wanted) : 40); ++number) {
    Random random(number, "topology");
    const ScratchFolder folder;
    Rig rig{folder.write("random.toml", random_system(random)).string(),
            {"fabric.routing=" + GetParam(), "fabric.on_link_failure=reroute", "link.credits.headers=1",
             "link.credits.data_flits=16", "link.replay.depth_flits=19", "gpu.output_buffer_flits=18",
             "gpu.request_timeout=20ms"}};
    if (random.chance(0.4))
      rig.settings.push_back(fmt::format("link.virtual_channels={}", 2 + 2 * random.below(2)));
    if (random.chance(0.3)) rig.settings.emplace_back("link.credits.sharing=shared");
    const Topology topology = load_system(rig.system, rig.settings).topology;
    if (!topology.gpus_forward) {
      rig.settings.insert(rig.settings.end(),
                          {"switch.output_buffer_flits=18",
                           random.chance(0.3) ? "switch.queueing=fifo" : "switch.queueing=voq"});
    }
    // A link that dies under posted writes loses them for good, so only reads meet one.
    const bool dies_under_load = random.chance(0.3);
    const std::vector<PortId> dead = spare_ports(topology, random);
    for (const PortId id : dead)
      rig.faults += fault("link_down", topology[id].name, dies_under_load ? "at = '9us'" : "at = 'boot'");
    with_dead_links += dead.empty() ? 0 : 1;
    if (dies_under_load) rig.settings.emplace_back("link.training.lock_timeout=501ms");
    if (dies_under_load) rig.settings.emplace_back("gpu.request_timeout=100s");

    const Result result =
        run_traffic(rig, {.load = 1, .duration = 30 * kMicrosecond, .read_share = dies_under_load ? 1 : 0.5});
    ASSERT_TRUE(result.succeeded()) << number << ": " << result.failure.value_or("packets went astray");
    EXPECT_GT(total(result).credit_stall_ps + total(result).replay_stall_ps, 0);
  }
  EXPECT_GT(with_dead_links, 0);
}

INSTANTIATE_TEST_SUITE_P(Routing, Deadlock, testing::Values("up_down", "shortest", "adaptive"),
                         [](const testing::TestParamInfo<std::string>& each) { return each.param; });

}  // namespace
}  // namespace nvlsim::test
