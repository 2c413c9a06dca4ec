#include <gmock/gmock.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <random>
#include <set>

#include "nvlsim/base/topology/bisection.h"
#include "nvlsim/base/topology/blueprint.h"
#include "nvlsim/base/topology/graphviz.h"
#include "nvlsim/base/topology/place.h"
#include "nvlsim/base/topology/rings.h"
#include "nvlsim/base/topology/routes.h"
#include "nvlsim/base/topology/smi_matrix.h"
#include "nvlsim/data/scenario/system.h"
#include "support/refusal.h"

namespace nvlsim {
namespace {

using test::refusal;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;
using testing::StartsWith;

Topology preset(const std::string& name) { return load_system(name).topology; }

std::vector<int> first_gpus(int count) {
  std::vector<int> gpus(count);
  std::iota(gpus.begin(), gpus.end(), 0);
  return gpus;
}

std::vector<std::string> names_at(const Topology& topology, std::string_view place) {
  std::vector<std::string> names;
  for (const PortId port : find_place(topology, place).ports) names.push_back(topology[port].name);
  return names;
}

TEST(Place, NamesAPortItsDirectionAndItsLane) {
  const Topology board = preset("hgx-h100");
  EXPECT_THAT(names_at(board, " GPU3.Link7.TX.lane1 "), ElementsAre("gpu3.link7"));
  const Place lane = find_place(board, "gpu3.link7.tx.lane1");
  EXPECT_TRUE(lane.tx && !lane.rx && lane.lane == 1);
  const Place port = find_place(board, "switch2.port40");
  EXPECT_TRUE(port.tx && port.rx && !port.lane);
  EXPECT_FALSE(find_place(board, "gpu3.rx").tx);
  EXPECT_THAT(names_at(board, "gpu*.link3"), SizeIs(8));
  EXPECT_THAT(names_at(board, "gpu0-1.link*.rx.lane*"), SizeIs(36));
  EXPECT_THAT(names_at(board, "*"), SizeIs(2 * 8 * 18));
}

TEST(Place, NamesNodesTraysRacksAndCpus) {
  const Topology racks = preset("gb200-nvl36x2");
  EXPECT_EQ(names_at(racks, "node4"), names_at(racks, "gpu16-19"));
  EXPECT_EQ(names_at(racks, "switch_tray4"), names_at(racks, "switch8,9"));
  EXPECT_THAT(names_at(racks, "rack1"), SizeIs(36 * 18 + 18 * 72));
  EXPECT_EQ(names_at(racks, "rack1").front(), "gpu36.link0");
  EXPECT_THAT(names_at(preset("ac922"), "cpu1"), testing::AllOf(SizeIs(6), Each(StartsWith("cpu1.link"))));
}

TEST(Place, ThatDoesNotExistIsRefusedWithWhatDoes) {
  const Topology board = preset("hgx-h100");
  for (const auto& [place, message] :
       std::map<std::string, std::string>{{"gpu8", "expected gpu0-7"},
                                          {"gpu0.link18", "expected link0-17"},
                                          {"switch0.port0", "expected port32-63"},
                                          {"swich0", "did you mean 'switch'"},
                                          {"gpu0.port1", "one of: link"},
                                          {"switch_tray0", "has no switch_tray"},
                                          {"gpu0.link1.lane8", "lane0 to lane7"},
                                          {"gpu0.link1.lane1.rx", "found 'rx'"},
                                          {"gpu99999999999", "expected gpu3"},
                                          {"gpu", "expected gpu3"},
                                          {"", "unknown name"}}) {
    EXPECT_THAT(refusal([&] { find_place(board, place); }), HasSubstr(message)) << place;
  }
  EXPECT_THAT(refusal([] { find_place(preset("pcie-gen5"), "gpu0"); }), HasSubstr("has no NVLink"));
}

/// The ports that `routes` offers at a device.
std::vector<PortId> ways(const Topology& topology, const Routes& routes, std::size_t device, int target) {
  std::vector<PortId> ports;
  for (const LocalPort port : routes.from(DeviceId(device), DeviceId(target)).ports) {
    ports.push_back(topology.devices[device].ports.at(port));
  }
  return ports;
}

/// Dally and Seitz: routes cannot deadlock if no cycle of channels waits, each on the next. The two sets of
/// virtual channels are taken as one, which can only add cycles.
class ChannelDependencies {
 public:
  explicit ChannelDependencies(const Topology& topology) : topology_(topology) {}

  /// Also checks that no offered way is dead, or leads anywhere but on towards the target.
  void add(const Routes& routes, const std::set<PortId>& dead, int target_step = 1) {
    for (int target = 0; target < topology_.endpoint_count(); target += target_step) {
      for (std::size_t device = 0; device < topology_.devices.size(); ++device) {
        for (const PortId way : ways(topology_, routes, device, target)) {
          ASSERT_FALSE(dead.contains(way) || dead.contains(topology_[way].peer)) << topology_[way].name;
          follow(routes, way, target);
        }
      }
    }
  }

  void add_wait(PortId held, PortId wanted) { waits_[held].insert(wanted); }

  bool has_cycle() {
    return std::ranges::any_of(waits_, [&](const auto& wait) { return leads_to_cycle(wait.first); });
  }

 private:
  void follow(const Routes& routes, PortId way, int target) {
    const DeviceId next = topology_.across(way);
    if (next == DeviceId(target)) return;
    ASSERT_FALSE(is_endpoint(topology_[next].kind)) << topology_[way].name;
    ASSERT_FALSE(routes.from(next, DeviceId(target)).ports.empty()) << topology_[way].name;
    // Nothing waits on a channel out of an endpoint, so only trunks can be part of a cycle.
    if (topology_[way].kind != LinkKind::Trunk) return;
    for (const PortId onward : ways(topology_, routes, index(next), target)) add_wait(way, onward);
  }

  bool leads_to_cycle(PortId channel) {
    if (const auto [seen, is_new] = on_path_.try_emplace(channel, true); !is_new) return seen->second;
    const auto waits = waits_.find(channel);
    on_path_[channel] = waits != waits_.end() &&
                        std::ranges::any_of(waits->second, [&](PortId next) { return leads_to_cycle(next); });
    return on_path_[channel];
  }

  const Topology& topology_;
  std::map<PortId, std::set<PortId>> waits_;
  std::map<PortId, bool> on_path_;
};

Topology ring_of_switches() {
  return build_topology({.layout = {.gpus = 5, .switches = 5},
                         .wires = {{.from = "gpu*", .to = "switch*", .planes = 5},
                                   {.from = "switch0-4", .to = "switch1-4,0", .planes = 5}}});
}

/// Four leaves under three spines, which are numbered before them.
Topology small_clos() {
  return build_topology({.layout = {.gpus = 8, .switches = 7},
                         .wires = {{.from = "gpu0-1", .to = "switch3", .repeat = 4},
                                   {.from = "switch3-6", .to = "switch0-2"}}});
}

Topology random_switch_graph(std::mt19937& random) {
  constexpr int kSwitches = 8;
  std::vector<int> order = first_gpus(kSwitches);
  std::ranges::shuffle(order, random);
  const auto name = [&](std::size_t position) { return "switch" + std::to_string(order[position]); };
  Blueprint blueprint{.layout = {.gpus = kSwitches, .switches = kSwitches},
                      .wires = {{.from = "gpu*", .to = "switch*", .planes = kSwitches}}};
  for (std::size_t i = 1; i < kSwitches; ++i) {
    for (auto trunks = 1 + random() % 2; trunks > 0; --trunks) {
      blueprint.wires.push_back({.from = name(i), .to = name(random() % i)});
    }
  }
  return build_topology(blueprint);
}

TEST(Routes, TheDeadlockCheckFiresOnRoutesThatCircleARing) {
  const Topology ring = ring_of_switches();
  ChannelDependencies clockwise(ring);
  std::vector<PortId> trunks;
  for (const char* name :
       {"switch0.port1", "switch1.port2", "switch2.port2", "switch3.port2", "switch4.port2"}) {
    trunks.push_back(find_place(ring, name).ports.front());
  }
  for (std::size_t i = 0; i < trunks.size(); ++i)
    clockwise.add_wait(trunks[i], trunks[(i + 1) % trunks.size()]);
  EXPECT_TRUE(clockwise.has_cycle());
}

TEST(Routes, UpDownCannotDeadlockWhicheverLinksDieEvenWhileOldRoutesDrain) {
  std::mt19937 random(1);
  std::vector<Topology> topologies{preset("dgx2"), preset("gb200-nvl36x2"), ring_of_switches(), small_clos()};
  for (int i = 0; i < 20; ++i) topologies.push_back(random_switch_graph(random));
  for (Topology& topology : topologies) {
    topology.takes_shortest_paths = false;
    EXPECT_EQ(topology.count(LinkKind::Pcie), 0) << "NVLink alone joins every pair";
    const bool large = topology.gpu_count() > 16;
    ChannelDependencies dependencies(topology);
    for (int round = 0; round < (large ? 3 : 30); ++round) {
      std::set<PortId> dead;
      while (dead.size() < topology.ports.size() * (round % 3) / 10)
        dead.insert(PortId(random() % topology.ports.size()));
      dependencies.add(Routes(topology, {dead.begin(), dead.end()}), dead, large ? 17 : 1);
    }
    EXPECT_FALSE(dependencies.has_cycle());
  }
}

TEST(Routes, ClimbToEverySpineOfNvl576AndComeStraightDown) {
  const Topology pod = preset("gb200-nvl576");
  const Routes routes(pod);
  const DeviceId leaf = pod.across(pod.devices[0].ports[0]);
  EXPECT_THAT(ways(pod, routes, 0, 575), SizeIs(18));
  EXPECT_THAT(ways(pod, routes, index(leaf), 35), SizeIs(1));
  EXPECT_EQ(routes.from(leaf, DeviceId{35}).vc_rule, VcRule::Keep);
  EXPECT_EQ(routes.from(leaf, DeviceId{575}).vc_rule, VcRule::Force1);
  const std::vector<PortId> up = ways(pod, routes, index(leaf), 575);
  ASSERT_THAT(up, SizeIs(36));
  for (const PortId way : up) {
    const std::vector<PortId> down = ways(pod, routes, index(pod.across(way)), 575);
    ASSERT_THAT(down, SizeIs(testing::AnyOf(4, 5)));
    EXPECT_THAT(ways(pod, routes, index(pod.across(down.front())), 575), SizeIs(1));
  }

  const std::vector<PortId> dead = find_place(pod, "switch288-340.port0-40").ports;
  ChannelDependencies dependencies(pod);
  dependencies.add(Routes(pod, dead), {dead.begin(), dead.end()}, 500);
  EXPECT_FALSE(dependencies.has_cycle());
}

TEST(Routes, LeaveOutThePlaneInWhichTheTargetHasLostItsLink) {
  const Topology rack = preset("gb200-nvl72");
  const Routes routes(rack, find_place(rack, "gpu5.link3").ports);
  EXPECT_THAT(routes.from(DeviceId{0}, DeviceId{5}).ports,
              testing::AllOf(SizeIs(17), Not(testing::Contains(3))));
  EXPECT_THAT(routes.from(DeviceId{0}, DeviceId{6}).ports, SizeIs(18));
  EXPECT_EQ(nvlinks_between(rack, Routes(rack, find_place(rack, "switch_tray4").ports), 0, 71), 16);
  EXPECT_THAT(ways(rack, routes, 1, 72), SizeIs(10)) << "gpu1 to its own CPU, over C2C";
}

TEST(Routes, UsePcieOnlyWhereHealthyNvlinkHasNoPath) {
  const Topology mesh = preset("dgx1-v100");
  const std::vector<PortId> to_gpu1 = ways(mesh, Routes(mesh), 0, 1);
  ASSERT_THAT(to_gpu1, SizeIs(1));
  EXPECT_EQ(mesh.across(to_gpu1.front()), DeviceId{1});
  const Routes routes(mesh, to_gpu1);
  EXPECT_THAT(ways(mesh, routes, 0, 1), IsEmpty());
  ASSERT_THAT(ways(mesh, routes, 0, 5), SizeIs(1));
  EXPECT_EQ(mesh[ways(mesh, routes, 0, 5).front()].name, "gpu0.pcie0");
  ChannelDependencies(mesh).add(routes, {to_gpu1.front()});
}

using Ring = std::vector<int>;

/// Takes a ring's links from `links`, or gives them back. Returns the hops that found none.
int draw(NvlinkMatrix& links, const Ring& ring, int amount = 1) {
  int missing = 0;
  for (std::size_t i = 0; i < ring.size(); ++i)
    missing += (links[ring[i]][ring[(i + 1) % ring.size()]] -= amount) < 0;
  return missing;
}

int most_that_fit(NvlinkMatrix& links, const std::vector<Ring>& rings, std::size_t first) {
  int most = 0;
  for (std::size_t i = first; i < rings.size(); ++i) {
    if (draw(links, rings[i]) == 0) most = std::max(most, 1 + most_that_fit(links, rings, i));
    draw(links, rings[i], -1);
  }
  return most;
}

/// Bandwidth in links, if each ring carries an equal share: the busiest bundle sets the pace.
double links_worth(const NvlinkMatrix& links, const std::vector<Ring>& rings) {
  NvlinkMatrix left = links;
  for (const Ring& ring : rings) draw(left, ring);
  double worth = 1e9;
  for (std::size_t from = 0; from < links.size(); ++from) {
    for (std::size_t to = 0; to < links.size(); ++to) {
      const int used = links[from][to] - left[from][to];
      if (used > 0) worth = std::min(worth, 1.0 * rings.size() * links[from][to] / used);
    }
  }
  return worth;
}

TEST(Rings, UseEveryLinkOfADirectMesh) {
  for (const auto& [name, links] : std::map<std::string, int>{{"dgx1-v100", 6},
                                                              {"dgx1-p100", 4},
                                                              {"v100-quad", 6},
                                                              {"a100-quad", 12},
                                                              {"h100-quad", 18},
                                                              {"a100-pcie-bridge", 12}}) {
    const Topology mesh = preset(name);
    const std::vector<int> gpus = first_gpus(mesh.gpu_count());
    const std::vector<Ring> rings = find_rings(mesh, Routes(mesh), gpus);
    EXPECT_THAT(rings, Each(testing::UnorderedElementsAreArray(gpus))) << name;
    EXPECT_EQ(links_worth(nvlink_matrix(mesh, gpus), rings), links) << name;
    EXPECT_THAT(rings, SizeIs(gpus.size() == 2 ? 1 : std::min(links, 6))) << name;
  }
}

TEST(Rings, MatchBruteForceOnEveryGroupOfADgx1) {
  const Topology mesh = preset("dgx1-v100");
  for (unsigned group = 1; group < 255; ++group) {
    std::vector<int> gpus = first_gpus(8);
    std::erase_if(gpus, [&](int gpu) { return (group >> gpu & 1) == 0; });
    if (gpus.size() < 3) continue;
    std::ranges::reverse(gpus);
    NvlinkMatrix links = nvlink_matrix(mesh, gpus);
    std::map<int, std::vector<Ring>> by_pcie_hops;
    Ring order = first_gpus(static_cast<int>(gpus.size()));
    do {
      by_pcie_hops[draw(links, order)].push_back(order);
      draw(links, order, -1);
    } while (std::next_permutation(order.begin() + 1, order.end()));

    const auto& [pcie_hops, best] = *by_pcie_hops.begin();
    const std::vector<Ring> rings = find_rings(mesh, Routes(mesh), gpus);
    if (pcie_hops > 0) {
      EXPECT_THAT(rings, ElementsAre(testing::AnyOfArray(best))) << group;
    } else {
      EXPECT_GE(links_worth(links, rings), most_that_fit(links, best, 0)) << group;
    }
  }
}

TEST(Rings, KeepTheGivenOrderBehindSwitchesAndCrossSocketsTwice) {
  for (const char* name : {"hgx-h100", "dgx2", "pcie-gen4"}) {
    EXPECT_THAT(find_rings(preset(name), Routes(preset(name)), {5, 2, 7, 0}),
                ElementsAre(ElementsAre(0, 1, 2, 3)))
        << name;
  }
  const Topology sockets = preset("ac922");
  const std::vector<int> gpus{0, 3, 1, 4, 2, 5};
  NvlinkMatrix links = nvlink_matrix(sockets, gpus);
  const std::vector<Ring> rings = find_rings(sockets, Routes(sockets), gpus);
  ASSERT_THAT(rings, SizeIs(1));
  EXPECT_EQ(draw(links, rings.front()), 2);
}

TEST(Rings, SearchEndsOnALargeMeshThatHasNone) {
  // A ring alternates between the sides, so unequal sides leave none, but paths without number.
  const Topology sides =
      build_topology({.layout = {.gpus = 41}, .wires = {{.from = "gpu0-19", .to = "gpu20-40"}}});
  NvlinkMatrix links = nvlink_matrix(sides, first_gpus(41));
  EXPECT_LE(draw(links, find_rings(sides, Routes(sides), first_gpus(41)).at(0)), 2);
}

double bisection_links(const Topology& topology) {
  std::vector<double> ones;
  ones.reserve(topology.link_classes.size());
  for (const LinkClass& links : topology.link_classes) ones.push_back(is_nvlink(links.kind) ? 1 : 0);
  return bisection(topology, ones);
}

TEST(Bisection, IsTheNarrowestCut) {
  for (const auto& [name, links] : std::map<std::string, int>{{"dgx1-p100", 4},
                                                              {"dgx1-v100", 6},
                                                              {"a100-quad", 16},
                                                              {"ac922", 0},
                                                              {"dgx2", 6 * 8},
                                                              {"hgx-h100", 4 * 18},
                                                              {"gb200-nvl576", 288 * 18}}) {
    EXPECT_EQ(bisection_links(preset(name)), links) << name;
  }
  EXPECT_EQ(bisection_links(ring_of_switches()), 2);
  const Topology interleaved =
      build_topology({.layout = {.gpus = 4},
                      .wires = {{.from = "gpu0-1", .to = "gpu2-3", .links = 9, .planes = 2},
                                {.from = "gpu0", .to = "gpu1"}}});
  EXPECT_EQ(bisection_links(interleaved), 1);
}

TEST(Graphviz, DrawsOneEdgeForEachBundle) {
  EXPECT_EQ(to_graphviz(preset("a100-pcie-bridge")),
            "graph system {\n  gpu0 [shape=box];\n  gpu1 [shape=box];\n"
            "  gpu0 -- gpu1 [label=\"12 NVLink\", style=solid];\n}\n");
  const std::string tray = to_graphviz(preset("gb200-nvl72"), 4);
  EXPECT_THAT(tray, HasSubstr("gpu19 -- cpu9 [label=\"10 C2C\""));
  EXPECT_THAT(tray, Not(HasSubstr("gpu20")));
}

}  // namespace
}  // namespace nvlsim
