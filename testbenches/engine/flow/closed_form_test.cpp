// The flow level's closed forms, against what they stand for.
#include <gmock/gmock.h>

#include <map>

#include "nvlsim/base/core/random.h"
#include "nvlsim/data/scenario/scenario.h"
#include "nvlsim/engine/flow/fair_share.h"
#include "nvlsim/engine/flow/layout_cache.h"
#include "nvlsim/engine/flow/timing.h"
#include "nvlsim/hardware/traffic/algorithms.h"

namespace nvlsim::test {
namespace {

constexpr std::int64_t kChunkBytes = 64 << 10;

/// Visits every chunk, by the rules in protocol/transport.h.
class ChunkByChunk {
 public:
  ChunkByChunk(const Pipeline& pipeline, const std::vector<Service>& services)
      : pipeline_(pipeline), services_(services) {}

  /// When the hop's receiver has copied its last chunk out.
  double receiver_done_ps(std::uint32_t hop) {
    const Transfer& transfer = *pipeline_.hops[hop].transfer;
    const std::int64_t chunks = transfer.repeats * transfer.chunks_per_repeat();
    double done_ps = 0;
    for (std::int64_t chunk = chunks - transfer.chunks_per_repeat(); chunk < chunks; ++chunk) {
      done_ps = std::max(done_ps, usable_ps(hop, chunk)) +
                static_cast<double>(transfer.chunk_size(chunk)) * transfer.pace.copy_out_ps;
    }
    return done_ps;
  }

 private:
  double usable_ps(std::uint32_t hop, std::int64_t chunk) {
    return departure_ps(hop, chunk) + services_[hop].latency_ps +
           static_cast<double>(pipeline_.hops[hop].transfer->pace.step_time);
  }

  double departure_ps(std::uint32_t hop, std::int64_t chunk) {
    if (chunk < 0) return 0;
    if (const auto known = known_.find({hop, chunk}); known != known_.end()) return known->second;
    const Transfer& transfer = *pipeline_.hops[hop].transfer;
    const Service& service = services_[hop];
    const std::int64_t per_repeat = transfer.chunks_per_repeat();
    double start_ps = departure_ps(hop, chunk - 1);
    if (transfer.pace.fence_time > 0 && chunk > 0 && chunk % per_repeat == 0)
      start_ps += service.latency_ps + service.answer_ps + static_cast<double>(transfer.pace.fence_time);
    for (const auto [before, lag] : pipeline_.hops[hop].after) {
      if (chunk >= lag * per_repeat)
        start_ps = std::max(start_ps, usable_ps(before, chunk - lag * per_repeat));
    }
    return known_[{hop, chunk}] =
               start_ps + static_cast<double>(transfer.chunk_size(chunk)) * service.byte_ps;
  }

  const Pipeline& pipeline_;
  const std::vector<Service>& services_;
  std::map<std::pair<std::uint32_t, std::int64_t>, double> known_;
};

/// The greatest relative error in the end of any pipeline, where one hop is `slowdown` times slower.
double closed_form_error(const Schedule& schedule, const Pace& pace, double slowdown, Random& random) {
  TransferGraph graph{.transfers = schedule.transfers};
  for (Transfer& transfer : graph.transfers) {
    // As the kernels do, cut chains and trees finer than rings.
    const bool in_a_ring = transfer.placement.segments > 1;
    transfer.chunk_bytes =
        in_a_ring ? kChunkBytes : std::clamp(transfer.bytes / 64, kChunkBytes / 8, kChunkBytes);
    transfer.pace = pace;
  }
  double worst = 0;
  PipelineArena arena;
  for (const Pipeline& pipeline : find_pipelines(graph, arena)) {
    const auto hops = static_cast<std::uint32_t>(pipeline.hops.size());
    std::vector<Service> services(hops,
                                  {.byte_ps = 3, .latency_ps = 1e6 * random.uniform(), .answer_ps = 1e5});
    services[random.below(hops)].byte_ps *= slowdown;
    ChunkByChunk reference(pipeline, services);
    double expected_ps = 0;
    for (std::uint32_t n = 0; n < hops; ++n)
      expected_ps = std::max(expected_ps, reference.receiver_done_ps(n));
    const Ending last = std::ranges::max(find_endings(pipeline, services), {}, &Ending::receiver_ps);
    worst = std::max(worst, std::abs(last.receiver_ps / expected_ps - 1));
  }
  return worst;
}

TEST(PipelineTiming, MatchesAWalkThroughEveryChunk) {
  using enum CollectiveKind;
  Random random(1, "pipelines");
  for (int trial = 0; trial < 200; ++trial) {
    Rings rings{std::vector<int>(2 + random.below(9))};
    for (int n = 0; n < std::ssize(rings[0]); ++n) rings[0][n] = n;
    const std::int64_t bytes = 1 + random.below(2 << random.below(22));
    const Pace pace = trial % 2 == 0 ? Pace{}
                                     : Pace{.copy_out_ps = 6 * random.uniform(),
                                            .step_time = random.below(1'000'000),
                                            .fence_time = random.below(500'000)};
    SCOPED_TRACE(testing::Message() << rings[0].size() << " members, " << bytes << " bytes");
    std::vector<Schedule> schedules{tree_schedule({AllReduce, bytes}, rings)};
    for (const CollectiveKind kind : {AllReduce, AllGather, Broadcast})
      schedules.push_back(ring_schedule({kind, bytes}, rings));
    for (const Schedule& schedule : schedules) {
      EXPECT_LT(closed_form_error(schedule, pace, 1, random), 1e-9);
      EXPECT_LT(closed_form_error(schedule, pace, 1 + 3 * random.uniform(), random), 0.05);
    }
  }
}

TEST(FairShare, GivesWhatABottleneckLeavesToTheOthers) {
  const System system = load_resolved_system("crossbar", {"gpu.writes_per_response=1024"});
  const Routes routes(system.topology);
  Paths paths(system.topology);
  paths.use_routes(routes);
  TransferGraph graph{.packet_bytes = 128};
  for (int gpu = 0; gpu < 8; ++gpu) graph.members.push_back(static_cast<DeviceId>(gpu));
  // Three senders meet at GPU 0. GPU 3 has another target too, and GPU 0's responses come in over its full
  // link.
  for (const auto& [source, target] : {std::pair(1, 0), {2, 0}, {3, 0}, {3, 4}, {0, 5}})
    graph.transfers.push_back({.source = source, .target = target, .bytes = 1 << 20, .chunk_bytes = 1 << 20});
  PipelineArena arena;
  std::vector<Pipeline> pipelines = find_pipelines(graph, arena);
  std::vector<Claim> claims;
  for (Pipeline& pipeline : pipelines) {
    lay(pipeline, graph, system.topology, system.parameters.values(), paths);
    claims.push_back({&pipeline, 1000});
  }

  // A link of 9 carries 8 of payload.
  FairShare(paths, [](Resource) { return 9.0; }).share(claims, 1e-9);
  const std::vector<double> expected{8.0 / 3, 8.0 / 3, 8.0 / 3, 16.0 / 3, 8};
  for (std::size_t n = 0; n < expected.size(); ++n)
    EXPECT_NEAR(claims[n].bytes_per_ps, expected[n], 0.01) << n;
}

/// By port, at the claims' rates.
std::vector<double> data_loads(const Paths& paths, std::span<const Claim> claims) {
  std::vector<double> loads(paths.resource_count());
  for (const Claim& claim : claims) {
    for (const Leg& leg : claim.legs) {
      for (const auto [resource, share] : paths[leg.stage].portions)
        loads[resource] += leg.is_response ? 0 : share * leg.raw_bytes * claim.bytes_per_ps / claim.bytes;
    }
  }
  return loads;
}

TEST(FairShare, FillsNoPortBeyondItsOwnCapacityAndStopsNobodyWithoutNeed) {
  const System system = load_resolved_system("gb200-nvl36x2", {"gpu.writes_per_response=1024"});
  const Routes routes(system.topology);
  Paths paths(system.topology);
  paths.use_routes(routes);
  Random random(1, "claims");
  TransferGraph graph{.packet_bytes = 128};
  for (int gpu = 0; gpu < 72; ++gpu) graph.members.push_back(static_cast<DeviceId>(gpu));
  for (int n = 0; n < 300; ++n) {
    const auto source = static_cast<int>(random.below(72));
    const int target = (source + 1 + static_cast<int>(random.below(71))) % 72;
    graph.transfers.push_back({.source = source, .target = target, .bytes = 1 << 20, .chunk_bytes = 1 << 20});
  }
  PipelineArena arena;
  std::vector<Pipeline> pipelines = find_pipelines(graph, arena);
  std::vector<double> capacities(paths.resource_count(), 1);
  FairShare shares(paths, [&](Resource resource) { return capacities[resource]; });
  // Ports that were alike come apart, by new stages and by new capacities.
  std::vector<Claim> claims;
  for (Pipeline& pipeline : pipelines) {
    lay(pipeline, graph, system.topology, system.parameters.values(), paths);
    claims.push_back({&pipeline, 20 * random.uniform()});
    if (claims.size() % 30 != 0) continue;
    if (claims.size() % 60 == 0) {
      for (double& capacity : capacities) capacity *= random.chance(0.01) ? 0.5 : 1;
      shares.on_capacities_changed();
    }
    shares.share(claims, 1e-9);
    const std::vector<double> loads = data_loads(paths, claims);
    for (std::size_t port = 0; port < loads.size(); ++port) ASSERT_LE(loads[port], capacities[port]);
    const auto is_full = [&](const Leg& leg) {
      return !leg.is_response && std::ranges::any_of(paths[leg.stage].portions, [&](const Portion& portion) {
        return loads[portion.resource] > 0.99 * capacities[portion.resource];
      });
    };
    for (const Claim& claim : claims) {
      ASSERT_LE(claim.bytes_per_ps, claim.most_bytes_per_ps);
      ASSERT_TRUE(claim.bytes_per_ps == claim.most_bytes_per_ps || std::ranges::any_of(claim.legs, is_full));
    }
  }
}

TEST(LayoutCache, KeepsALayoutOnlyWhileItsGraphCanComeAgain) {
  struct Layout {
    explicit Layout(std::shared_ptr<const TransferGraph> shared) : graph(std::move(shared)) {}
    std::shared_ptr<const TransferGraph> graph;
  };
  LayoutCache<Layout> cache;
  const auto held = std::make_shared<const TransferGraph>();
  const std::weak_ptr<Layout> of_held = cache.of(held);
  const std::weak_ptr<Layout> of_dropped = cache.of(std::make_shared<const TransferGraph>());
  cache.of(std::make_shared<const TransferGraph>());
  EXPECT_TRUE(of_dropped.expired());
  EXPECT_EQ(cache.of(held), of_held.lock());
}

}  // namespace
}  // namespace nvlsim::test
