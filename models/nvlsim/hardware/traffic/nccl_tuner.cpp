#include "nvlsim/hardware/traffic/nccl_tuner.h"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>

namespace nvlsim {
namespace {

struct Expectation {
  Algorithm algorithm;
  Protocol protocol;
  double base_us;
  double nvlink_hop_us;
  double pcie_hop_us;
  double bandwidth_share;
};

// The constants of src/graph/tuning.cc, src/graph/topo.h and src/enqueue.cc in NCCL 2.30.
constexpr auto kExpectations = std::to_array<Expectation>({
    {Algorithm::Ring, Protocol::Ll, 6.6, 0.6, 1.0, 0.5},
    {Algorithm::Ring, Protocol::Ll128, 14.0, 1.9, 2.5, 0.92},
    {Algorithm::Ring, Protocol::Simple, 8.4, 3.4, 5.7, 1},
    {Algorithm::Tree, Protocol::Ll, 6.8, 0.6, 1.0, 0.92 / 3.8},
    {Algorithm::Tree, Protocol::Ll128, 14.0, 1.25, 1.9, 0.92 * 7 / 9},
    {Algorithm::Tree, Protocol::Simple, 8.4, 4.0, 4.0, 0.92},
    {Algorithm::Nvls, Protocol::Simple, 25, 0, 0, 1},
});
constexpr double kPlannedPcie3LaneGbytesPerS = 12.0 / 16;
constexpr std::int64_t kLargestLlSendBytes = 16 << 10;

/// In tenths, the share of its rate that a tree is expected to reach: by protocol, and by size from 64 bytes
/// on.
double tree_correction(Protocol protocol, std::int64_t bytes) {
  constexpr std::size_t kSizes = 24;
  constexpr std::array<std::array<int, kSizes>, 3> kTenths{
      {{9, 9, 9, 9, 9, 9, 9, 8, 7, 6, 6, 5, 5, 5, 5, 6, 7, 8, 7, 7, 8, 9, 9, 9},
       {10, 10, 10, 10, 9, 8, 7, 7, 7, 7, 6, 5, 4, 4, 5, 6, 7, 8, 9, 10, 10, 10, 10, 10},
       {10, 10, 10, 10, 10, 9, 8, 8, 8, 7, 6, 6, 6, 6, 6, 6, 8, 9, 9, 9, 9, 10, 10, 10}}};
  const std::size_t size = std::bit_width(static_cast<std::uint64_t>(bytes) >> 7);
  return size < kSizes ? kTenths[index(protocol) - index(Protocol::Simple)][size] / 10.0 : 1;
}

double expected_us(const Expectation& way, const Collective& collective, const GroupTopology& group_topology,
                   const Parameters& parameters) {
  const NcclPlanParameters& plan = parameters.nccl.plan;
  const PcieParameters& pcie = parameters.pcie;
  const double members = group_topology.members;
  const double hops = (collective.kind == CollectiveKind::AllReduce ? 2 : 1) * (members - 1);
  const bool chained =
      collective.kind == CollectiveKind::Broadcast || collective.kind == CollectiveKind::Reduce;

  double gbytes_per_s = group_topology.over_pcie
                            ? kPlannedPcie3LaneGbytesPerS * (pcie.lanes << (pcie.generation - 3))
                            : plan.link_gbytes_per_s * group_topology.links;
  gbytes_per_s *= way.bandwidth_share;
  if (way.protocol == Protocol::Ll) gbytes_per_s = std::min(gbytes_per_s, plan.ll_gbytes_per_s);
  // From the links' rate to the buffer's.
  switch (way.algorithm) {
    case Algorithm::Tree: gbytes_per_s *= tree_correction(way.protocol, collective.bytes) / 2; break;
    case Algorithm::Nvls: gbytes_per_s *= plan.nvls_efficiency * (members - 1) / members; break;
    default: gbytes_per_s *= chained ? 1 : members / hops;
  }
  const double charged_hops = !chained ? hops : group_topology.is_switched ? 1 : members;
  return way.base_us + charged_hops * (group_topology.over_pcie ? way.pcie_hop_us : way.nvlink_hop_us) +
         static_cast<double>(collective.bytes) / gbytes_per_s / 1e3;
}

bool exists(Algorithm algorithm, CollectiveKind kind, const GroupTopology& group_topology) {
  using enum CollectiveKind;
  if (algorithm == Algorithm::Tree) return kind == AllReduce;
  return algorithm != Algorithm::Nvls ||
         (group_topology.has_nvls && (kind == AllReduce || kind == AllGather || kind == ReduceScatter));
}

}  // namespace

Choice tune(const Collective& collective, const GroupTopology& group_topology, Choice wanted,
            const Parameters& parameters) {
  if (!exists(wanted.algorithm, collective.kind, group_topology)) wanted.algorithm = Algorithm::Ring;
  // LL128 counts on 128-byte stores arriving whole, which NVLink promises from Volta on.
  const bool ll128_is_safe = !group_topology.over_pcie && parameters.link.generation > 1;
  const auto allowed = [&](const Expectation& way) {
    const bool algorithm_fits =
        wanted.algorithm == Algorithm::Auto
            ? exists(way.algorithm, collective.kind, group_topology) &&
                  (way.algorithm == Algorithm::Ring || collective.kind == CollectiveKind::AllReduce)
            : way.algorithm == wanted.algorithm;
    return algorithm_fits &&
           (wanted.protocol == Protocol::Auto ? way.protocol != Protocol::Ll128 || ll128_is_safe
                                              : way.protocol == wanted.protocol);
  };
  Choice best{Algorithm::Ring, Protocol::Simple};
  double least_us = std::numeric_limits<double>::infinity();
  for (const Expectation& way : kExpectations) {
    const double time_us = expected_us(way, collective, group_topology, parameters);
    if (!allowed(way) || time_us >= least_us) continue;
    least_us = time_us;
    best = {way.algorithm, way.protocol};
  }
  return best;
}

Protocol tune_sends(std::int64_t largest_bytes, Protocol wanted) {
  const bool low_latency =
      wanted == Protocol::Auto ? largest_bytes <= kLargestLlSendBytes : wanted == Protocol::Ll;
  return low_latency ? Protocol::Ll : Protocol::Simple;
}

}  // namespace nvlsim
