#include "nvlsim/engine/flow/spray_walk.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "nvlsim/base/topology/gangs.h"

namespace nvlsim {
namespace {

constexpr Count kMostPageBlocks = kPageBytes / kSprayBlockBytes;

/// How many of first, first + stride, ... lie below `end`.
Count steps_below(Count first, Count end, Count stride) { return (end - first + stride - 1) / stride; }

/// A switch with a choice repeats it after it has shifted once round its ways out.
Count with_choice(Count period, const std::vector<LocalPort>& ways) {
  return ways.size() < 2 ? period
                         : std::min(kMostPageBlocks, std::lcm(period, kBlocksPerShift * ways.size()));
}

}  // namespace

SprayWalk::SprayWalk(const Topology& topology, Paths& paths) : topology_(topology), paths_(paths) {
  for (const Device& device : topology.devices)
    std::ranges::copy(gangs_of(topology, device), std::back_inserter(gangs_));
}

std::vector<std::vector<Portion>> SprayWalk::hops(ConnectionId connection,
                                                  const std::vector<DeviceId>& members, Count first,
                                                  Count blocks, int block_bytes) {
  // The answers to reads are sprayed as writes the other way would be.
  if (connection.kind == TransferKind::Read) std::swap(connection.source, connection.target);
  const auto [kind, source, target] = connection;
  Walk walk{
      connection, members,
      is_to_all(kind) ? paths_.links_to_group(source, members) : paths_.routes().from(source, target).ports,
      block_bytes};
  walk.period_blocks = period_blocks(walk);

  // The addresses go round a page: the rest of one, some whole ones, and the start of another.
  const Count page_blocks = kPageBytes / block_bytes;
  first %= page_blocks;
  const Count end = first + blocks;
  const double block_share = 1 / static_cast<double>(blocks);
  walk_range(walk, first, std::min(end, page_blocks), block_share);
  if (const Count pages = end / page_blocks; pages > 0) {
    if (pages > 1) walk_range(walk, 0, page_blocks, block_share * static_cast<double>(pages - 1));
    walk_range(walk, 0, end % page_blocks, block_share);
  }

  std::vector<std::vector<Portion>> senders;
  for (const auto& hop : walk.hops) {
    std::vector<Portion>& portions = senders.emplace_back();
    // Sums go back by the way that their requests came.
    for (const auto& [receiver, share] : hop)
      portions.push_back(
          {static_cast<Resource>(kind == TransferKind::ReducingRead ? receiver : topology_[receiver].peer),
           share});
  }
  return senders;
}

/// Sends one block down each way that the packet level would, and lets it stand for all that must follow it:
/// those on the same first link until the switches shift, and the same ones in every later period.
void SprayWalk::walk_range(Walk& walk, Count first, Count end, double weight) {
  const auto [kind, source, target] = walk.connection;
  const Count links = walk.links.size();
  const Count period_end = std::min(end, first + walk.period_blocks);
  for (Count shift = first, shift_end = 0; shift < period_end; shift = shift_end) {
    shift_end = std::min(period_end, (shift / kBlocksPerShift + 1) * kBlocksPerShift);
    for (Count block = shift; block < std::min(shift_end, shift + links); ++block) {
      Count alike = 0;
      for (Count other = block; other < shift_end; other += links)
        alike += steps_below(other, end, walk.period_blocks);
      const Packet packet{.address = block * walk.block_bytes,
                          .source = source,
                          .target = target,
                          .bytes = static_cast<std::uint16_t>(walk.block_bytes)};
      follow(
          walk, packet,
          topology_[source].ports[walk.links[source_spray(static_cast<std::uint32_t>(block), target, links)]],
          0, weight * static_cast<double>(alike));
    }
  }
}

void SprayWalk::follow(Walk& walk, const Packet& packet, PortId sender, std::size_t hop, double weight) {
  const PortId receiver = topology_[sender].peer;
  if (hop == walk.hops.size()) walk.hops.emplace_back();
  walk.hops[hop][receiver] += weight;
  const Port& input = topology_[receiver];
  const Device& device = topology_[input.device];
  if (is_endpoint(device.kind)) return;
  const auto take = [&](const std::vector<LocalPort>& ways) {
    const LocalPort output = ways[switch_spray(packet, gangs_[index(receiver)], ways.size())];
    follow(walk, packet, device.ports[output], hop + 1, weight);
  };
  if (!is_to_all(walk.connection.kind)) return take(paths_.routes().from(input.device, packet.target).ports);
  for (const Branch& branch : paths_.branches(input.device, static_cast<int>(packet.target), walk.members)) {
    if (input.kind != LinkKind::Trunk || !branch.lies_beyond(input.local)) take(branch.ports);
  }
}

/// After this many blocks, the source and every switch on the way repeat their choices.
Count SprayWalk::period_blocks(const Walk& walk) {
  const auto [kind, source, target] = walk.connection;
  const int group = static_cast<int>(target);
  const std::vector<StageId> stages = is_to_all(kind)
                                          ? std::vector{paths_.to_group(source, group, walk.members).copies}
                                          : paths_.between(source, target);
  std::set<DeviceId> switches;
  for (const StageId stage : stages) {
    for (const Portion& portion : paths_[stage].portions)
      switches.insert(topology_.ports[portion.resource].device);
  }
  switches.erase(source);
  Count period = walk.links.size();
  for (const DeviceId device : switches) {
    if (!is_to_all(kind)) {
      period = with_choice(period, paths_.routes().from(device, target).ports);
      continue;
    }
    for (const Branch& branch : paths_.branches(device, group, walk.members))
      period = with_choice(period, branch.ports);
  }
  return period;
}

}  // namespace nvlsim
