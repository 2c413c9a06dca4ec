#include "nvlsim/traffic/planner.h"

#include <algorithm>
#include <limits>

#include "nvlsim/topology/rings.h"

namespace nvlsim {
namespace {

constexpr std::size_t kRememberedPlans = 256;

std::vector<DeviceId> devices_of(const std::vector<int>& ranks) {
  std::vector<DeviceId> devices(ranks.size());
  std::ranges::transform(ranks, devices.begin(), [](int rank) { return static_cast<DeviceId>(rank); });
  return devices;
}

}  // namespace

MulticastGroups multicast_groups(const Scenario& scenario) {
  MulticastGroups groups;
  const auto* work = std::get_if<CollectiveWork>(&scenario.work);
  if (work == nullptr || !has_sharp(scenario.system)) return groups;
  for (const std::vector<int>& ranks : work->workload.groups) {
    if (std::ssize(groups) < scenario.parameters().nvswitch.sharp.groups) groups.push_back(devices_of(ranks));
  }
  return groups;
}

Planner::Planner(const System& system, const CollectiveWork& work, const Routes& healthy_routes)
    : system_(system), work_(work), routes_(healthy_routes) {}

std::shared_ptr<const Plan> Planner::plan(const Collective& collective) {
  if (!collective.splits.empty()) return std::make_shared<Plan>(make_plan(collective));
  if (recent_.size() == kRememberedPlans) recent_.clear();
  auto& plan = recent_[{collective.kind, collective.bytes, collective.group, collective.root}];
  if (!plan) plan = std::make_shared<Plan>(make_plan(collective));
  return plan;
}

Plan Planner::make_plan(const Collective& collective) {
  using enum CollectiveKind;
  const Parameters& parameters = system_.parameters.values();
  const std::vector<DeviceId> members = devices_of(work_.workload.groups[collective.group]);
  const int n = static_cast<int>(members.size());
  const std::int64_t chunk_bytes =
      parameters.nccl.chunk_bytes == kAuto ? 512 << 10 : parameters.nccl.chunk_bytes;
  Plan plan{.algorithm = "ring",
            .graph = {.members = members,
                      .packet_bytes = parameters.gpu.kernel_packet_bytes,
                      .multicast_group = static_cast<int>(collective.group),
                      // A send is eager, as the traces that have one expect.
                      .head_start_bytes = collective.kind == Send ? std::numeric_limits<std::int64_t>::max()
                                                                  : parameters.nccl.buffer_bytes}};
  if (n < 2) return plan;

  Schedule schedule;
  const bool nvls_has_it =
      collective.kind == AllReduce || collective.kind == AllGather || collective.kind == ReduceScatter;
  if (collective.kind == AllToAll || collective.kind == SendRecv || collective.kind == Send) {
    plan.algorithm = "direct";
    schedule = direct_schedule(collective, n, chunk_bytes);
  } else if (work_.algorithm == Algorithm::Nvls && nvls_has_it && is_switched(members) &&
             plan.graph.multicast_group < parameters.nvswitch.sharp.groups) {
    plan.algorithm = "nvls";
    // The switches read and write the members' own buffers, so all must have arrived.
    plan.graph.head_start_bytes = 0;
    schedule = nvls_schedule(collective, n, chunk_bytes);
  } else if (work_.algorithm == Algorithm::Tree && collective.kind == AllReduce) {
    plan.algorithm = "tree";
    schedule = tree_schedule(collective, rings_of(collective.group), is_switched(members), chunk_bytes);
  } else {
    schedule = ring_schedule(collective, rings_of(collective.group), chunk_bytes);
  }
  plan.graph.transfers = std::move(schedule.transfers);
  plan.layout = std::move(schedule.layout);
  if (parameters.pcie.path == PciePath::HostStaged) stage_through_host(plan);
  return plan;
}

const Rings& Planner::rings_of(std::uint32_t group) {
  Rings& rings = rings_[group];
  if (rings.empty()) rings = find_rings(system_.topology, work_.workload.groups[group]);
  return rings;
}

const Port& Planner::first_hop(DeviceId from, DeviceId to) const {
  return system_.topology[system_.topology[from].ports[routes_.from(from, to).ports.at(0)]];
}

bool Planner::is_switched(const std::vector<DeviceId>& members) const {
  const Topology& topology = system_.topology;
  return std::all_of(members.begin() + 1, members.end(), [&](DeviceId member) {
    return topology[topology[first_hop(members[0], member).peer].device].kind == DeviceKind::NvSwitch;
  });
}

/// Splits each transfer that would cross PCIe into one to host memory and one from there.
void Planner::stage_through_host(Plan& plan) const {
  TransferGraph& graph = plan.graph;
  const int host = static_cast<int>(graph.members.size());
  const auto direct = static_cast<std::uint32_t>(graph.transfers.size());
  for (std::uint32_t n = 0; n < direct; ++n) {
    Transfer up = graph.transfers[n];
    if (up.kind != TransferKind::Write ||
        first_hop(graph.members[up.source], graph.members[up.target]).kind != LinkKind::Pcie)
      continue;
    Transfer& down = graph.transfers[n];
    up.target = down.source = host;
    up.placement.target_offset = down.placement.source_offset = plan.relay_bytes;
    up.placement.adding_repeats = 0;
    down.after = {{static_cast<std::uint32_t>(graph.transfers.size()), 0}};
    plan.relay_bytes += up.bytes * up.placement.segments;
    graph.transfers.push_back(std::move(up));
  }
  if (graph.transfers.size() == direct) return;
  const auto on_pcie = std::ranges::find_if(system_.topology.ports, [&](const Port& port) {
    return port.kind == LinkKind::Pcie && system_.topology[port.device].kind == DeviceKind::Cpu;
  });
  graph.members.push_back(on_pcie->device);
  graph.relays = 1;
}

}  // namespace nvlsim
