#include "nvlsim/hardware/traffic/planner.h"

#include <algorithm>
#include <limits>
#include <set>
#include <utility>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/topology/rings.h"
#include "nvlsim/hardware/traffic/inference_algorithms.h"
#include "nvlsim/hardware/traffic/kernels.h"

namespace nvlsim {
namespace {

constexpr std::size_t kRememberedPlans = 256;
/// A transport keeps its own layout of each plan that is remembered, at up to a kilobyte a transfer.
constexpr std::size_t kRememberedTransfers = 250'000;

std::vector<DeviceId> devices_of(const std::vector<int>& ranks) {
  std::vector<DeviceId> devices(ranks.size());
  std::ranges::transform(ranks, devices.begin(), [](int rank) { return static_cast<DeviceId>(rank); });
  return devices;
}

void adopt(Schedule schedule, Plan& plan) {
  plan.graph.transfers = std::move(schedule.transfers);
  plan.layout = std::move(schedule.layout);
  for (const Transfer& transfer : plan.graph.transfers)
    plan.graph.phases = std::max(plan.graph.phases, transfer.phase + 1);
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

Planner::Planner(const System& system, const CollectiveWork& work, Routes routes)
    : system_(system),
      work_(work),
      routes_(std::move(routes)),
      protocol_(work.protocol != Protocol::Auto
                    ? work.protocol
                    : static_cast<Protocol>(choose("protocol", work.workload.protocol, protocol_names()))) {}

std::shared_ptr<const Plan> Planner::plan(const Collective& collective) {
  if (!collective.splits.empty() || !collective.shares.empty() || collective.by_copy_engine)
    return std::make_shared<Plan>(make_plan(collective));
  const std::tuple key(collective.kind, collective.bytes, collective.group, collective.root,
                       collective.kernel, collective.summed_bytes);
  if (const auto known = recent_.find(key); known != recent_.end()) return known->second;
  if (recent_.size() == kRememberedPlans || recent_transfers_ > kRememberedTransfers) {
    recent_.clear();
    recent_transfers_ = 0;
  }
  const auto& plan = recent_[key] = std::make_shared<Plan>(make_plan(collective));
  recent_transfers_ += plan->graph.transfers.size();
  return plan;
}

Time Planner::launch_time(const Collective& collective) {
  const Parameters& parameters = system_.parameters.values();
  if (work_.plain_copy) return work_.plain_copy->by_copy_engine ? parameters.gpu.copy_start_time : 0;
  if (is_for_experts(collective.kernel)) return parameters.experts.launch_time;
  const std::optional<LibraryChoice> choice = library_choice(collective);
  if (choice) return staging_time(collective, *choice) + parameters.inference.launch_time;
  const std::int64_t members = std::ssize(work_.workload.groups[collective.group]);
  return parameters.nccl.launch_time + channel_skew(collective.bytes / members, parameters.nccl);
}

bool Planner::plans_like(Planner& other) {
  if (system_.topology.count(DeviceKind::PcieSwitch) > 0)
    return routes_.dead_ports() == other.routes_.dead_ports();
  return std::ranges::all_of(work_.workload.collectives, [&](const Collective& collective) {
    if (work_.workload.groups[collective.group].size() < 2) return true;
    const Group& own = group_of(collective.group);
    const Group& others = other.group_of(collective.group);
    return own.rings == others.rings && own.channels == others.channels &&
           own.group_topology.is_fully_linked == others.group_topology.is_fully_linked &&
           choice_for(collective) == other.choice_for(collective);
  });
}

Choice Planner::choice_for(const Collective& collective) {
  Algorithm wanted = work_.algorithm >= Algorithm::OneShot ? Algorithm::Auto : work_.algorithm;
  if (!collective.shares.empty()) wanted = Algorithm::Ring;
  return tune(collective, group_of(collective.group).group_topology, {wanted, protocol_},
              system_.parameters.values());
}

std::optional<LibraryChoice> Planner::library_choice(const Collective& collective) {
  if (!may_bypass_nccl(collective, work_) || work_.workload.groups[collective.group].size() < 2)
    return std::nullopt;
  return choose_all_reduce(collective, work_, group_of(collective.group).group_topology,
                           system_.parameters.values());
}

/// Of the kernel that copies in, or that which copies out.
Time Planner::staging_time(const Collective& collective, LibraryChoice choice) const {
  const Parameters& parameters = system_.parameters.values();
  if (!choice.is_staged || !parameters.nccl.kernel_limits) return 0;
  return parameters.inference.launch_time + std::llround(static_cast<double>(collective.bytes) * kNanosecond /
                                                         parameters.inference.memory_gbytes_per_s);
}

Plan Planner::make_plan(const Collective& collective) {
  using enum CollectiveKind;
  const Parameters& parameters = system_.parameters.values();
  // A send is eager, as the traces that have one expect.
  const bool eager = collective.kind == Send || work_.plain_copy;
  Plan plan{.algorithm = "ring",
            .protocol = "simple",
            .graph = {.members = devices_of(work_.workload.groups[collective.group]),
                      .multicast_group = static_cast<int>(collective.group),
                      .head_start_bytes =
                          eager ? std::numeric_limits<std::int64_t>::max() : parameters.nccl.buffer_bytes}};
  // Copies go straight into the peers' own buffers, so all must have arrived.
  if (collective.by_copy_engine) plan.graph.head_start_bytes = 0;
  if (plan.graph.members.size() < 2) return plan;
  if (const std::optional<LibraryChoice> choice = library_choice(collective)) {
    plan_inference(collective, *choice, plan);
    return plan;
  }
  collective.kind == AllToAll || collective.kind == SendRecv || collective.kind == Send ||
          (collective.by_copy_engine && collective.shares.empty())
      ? plan_sends(collective, plan)
      : plan_collective(collective, plan);
  if (parameters.pcie.path == PciePath::HostStaged) stage_through_host(plan);
  return plan;
}

void Planner::plan_inference(const Collective& collective, LibraryChoice choice, Plan& plan) const {
  using enum KernelKind;
  const KernelKind kernel = choice.kernel;
  const Algorithm algorithm = kernel == Multimem      ? Algorithm::Multimem
                              : kernel <= OneShotPush ? Algorithm::OneShot
                                                      : Algorithm::TwoShot;
  plan.algorithm = algorithm_names()[index(algorithm)];
  plan.protocol = kernel == OneShotPull || kernel == TwoShotPull ? "pull" : "push";
  // Its own flags hold back what may not go ahead.
  plan.graph.head_start_bytes = std::numeric_limits<std::int64_t>::max();
  adopt(inference_schedule(kernel, collective, static_cast<int>(plan.graph.members.size())), plan);
  run_on_inference_kernel(plan.graph, kernel, staging_time(collective, choice), system_.parameters.values());
}

void Planner::plan_sends(const Collective& collective, Plan& plan) const {
  const Parameters& parameters = system_.parameters.values();
  const int members = static_cast<int>(plan.graph.members.size());
  plan.algorithm = "direct";
  adopt(direct_schedule(collective, members), plan);
  if (const auto copy = collective.by_copy_engine ? PlainCopy{.by_copy_engine = true} : work_.plain_copy) {
    plan.protocol = copy->by_copy_engine ? "ce" : "sm";
    return run_as_plain_copy(plan.graph, *copy, parameters.gpu);
  }
  if (is_for_experts(collective.kernel)) {
    const bool is_two_sided = work_.library == Library::Trtllm;
    plan.protocol = is_two_sided ? "two_sided" : "one_sided";
    return run_on_expert_kernel(plan.graph, collective, is_two_sided, parameters);
  }
  std::int64_t largest_bytes = 0;
  for (const Transfer& transfer : plan.graph.transfers)
    largest_bytes = std::max(largest_bytes, transfer.bytes);
  std::vector<std::int64_t> own_bytes(members);
  for (int member = 0; collective.kind == CollectiveKind::AllToAll && member < members; ++member)
    own_bytes[member] =
        collective.splits.empty() ? largest_bytes : collective.splits[member * members + member];
  const Protocol protocol = tune_sends(largest_bytes, protocol_);
  plan.protocol = protocol_names()[index(protocol)];
  run_on_send_kernel(plan.graph, protocol, own_bytes, parameters);
}

void Planner::plan_collective(const Collective& collective, Plan& plan) {
  const Parameters& parameters = system_.parameters.values();
  const Group& group = group_of(collective.group);
  const auto [algorithm, protocol] = choice_for(collective);
  plan.algorithm = algorithm_names()[index(algorithm)];
  plan.protocol = protocol_names()[index(protocol)];
  if (!collective.shares.empty()) {
    adopt(uneven_schedule(collective, group.rings), plan);
    run_on_chain_kernel(plan.graph, protocol, group.channels, parameters);
  } else if (algorithm == Algorithm::Nvls) {
    // The switches read and write the members' own buffers, so all must have arrived.
    plan.graph.head_start_bytes = 0;
    adopt(nvls_schedule(collective, group.group_topology.members), plan);
    run_on_nvls_kernel(plan.graph, parameters);
  } else if (algorithm == Algorithm::Tree) {
    adopt(tree_schedule(collective, group.rings), plan);
    run_on_tree_kernel(plan.graph, protocol, group.channels, parameters);
  } else {
    adopt(ring_schedule(collective, group.rings), plan);
    const bool chained =
        collective.kind == CollectiveKind::Broadcast || collective.kind == CollectiveKind::Reduce;
    (chained ? run_on_chain_kernel : run_on_ring_kernel)(plan.graph, protocol, group.channels, parameters);
  }
}

const Planner::Group& Planner::group_of(std::uint32_t number) {
  Group& group = groups_[number];
  if (!group.rings.empty()) return group;
  const std::vector<DeviceId> members = devices_of(work_.workload.groups[number]);
  group.rings = find_rings(system_.topology, routes_, work_.workload.groups[number]);
  const bool switched = is_switched(members);
  std::vector<std::set<LocalPort>> links_of(members.size());
  bool over_pcie = false;
  for (const std::vector<int>& ring : group.rings) {
    for (std::size_t hop = 0; hop < ring.size(); ++hop) {
      const DeviceId from = members[ring[hop]];
      const DeviceId to = members[ring[(hop + 1) % ring.size()]];
      links_of[ring[hop]].insert(routes_.from(from, to).ports.begin(), routes_.from(from, to).ports.end());
      over_pcie |= first_link(from, to) == LinkKind::Pcie;
    }
  }
  const auto links =
      std::max<std::ptrdiff_t>(1, std::ssize(std::ranges::min(links_of, {}, &std::set<LocalPort>::size)));
  group.group_topology = {
      .members = static_cast<int>(members.size()),
      .links = static_cast<int>(links),
      .over_pcie = over_pcie,
      .has_nvls = switched && has_sharp(system_) &&
                  std::cmp_less(number, system_.parameters.values().nvswitch.sharp.groups),
      .is_switched = switched,
      .is_fully_linked = switched || is_fully_linked(members)};
  // NCCL opens channels for each ring, so a part of a mesh has fewer.
  const Topology& topology = system_.topology;
  const auto all_links = std::ranges::count_if(
      topology[members[0]].ports, [&](PortId port) { return topology[port].kind == LinkKind::NvLink; });
  group.channels = system_.parameters.values().nccl.channels;
  if (!switched && !over_pcie && links < all_links)
    group.channels = std::max(1, static_cast<int>(group.channels * links / all_links));
  return group;
}

bool Planner::is_fully_linked(const std::vector<DeviceId>& members) const {
  return std::ranges::all_of(members, [&](DeviceId from) {
    return std::ranges::all_of(members, [&](DeviceId to) {
      return from == to || first_link(from, to).value_or(LinkKind::Pcie) != LinkKind::Pcie;
    });
  });
}

std::optional<LinkKind> Planner::first_link(DeviceId from, DeviceId to) const {
  const std::vector<LocalPort>& ways = routes_.from(from, to).ports;
  if (ways.empty()) return std::nullopt;
  return system_.topology[system_.topology[from].ports[ways[0]]].kind;
}

bool Planner::is_switched(const std::vector<DeviceId>& members) const {
  const Topology& topology = system_.topology;
  return std::all_of(members.begin() + 1, members.end(), [&](DeviceId member) {
    const std::vector<LocalPort>& ways = routes_.from(members[0], member).ports;
    return !ways.empty() &&
           topology[topology.across(topology[members[0]].ports[ways[0]])].kind == DeviceKind::NvSwitch;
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
        first_link(graph.members[up.source], graph.members[up.target]) != LinkKind::Pcie)
      continue;
    Transfer& down = graph.transfers[n];
    up.target = down.source = host;
    up.placement.target_offset = down.placement.source_offset = plan.relay_bytes;
    up.placement.adding_repeats = 0;
    // The source's kernel writes and the target's fetches; host memory adds no work of its own.
    up.pace.copy_out_ps = down.pace.gpu_ps = 0;
    up.pace.step_time = down.pace.fence_time = 0;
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
