#include "nvlsim/flow/ledger.h"

#include <cmath>
#include <numeric>

namespace nvlsim {
namespace {

/// An all-to-all of 72 GPUs is below this. With more connections, their remainders even each other out.
constexpr std::size_t kMostFollowedConnections = 8192;
constexpr Count kPageBlocks = kPageBytes / kSprayBlockBytes;

/// Rounding the two ends, and not the difference, makes neighbouring parts add up.
Count part_of(Count whole, double from, double to) {
  return std::llround(static_cast<double>(whole) * to) - std::llround(static_cast<double>(whole) * from);
}

Cargo part_of(const Cargo& cargo, double from, double to) {
  return {part_of(cargo.packets, from, to), part_of(cargo.data_bytes / kFlitBytes, from, to) * kFlitBytes,
          part_of(cargo.raw_bytes, from, to), part_of(cargo.dataless_bytes, from, to)};
}

Count blocks_of(const Transfer& transfer) {
  return sum_over_chunks(transfer, [](std::int64_t bytes) {
    return std::max<std::int64_t>(1, (bytes + kSprayBlockBytes - 1) / kSprayBlockBytes);
  });
}

/// How many of first, first + stride, ... lie below `end`.
Count steps_below(Count first, Count end, Count stride) { return (end - first + stride - 1) / stride; }

}  // namespace

Ledger::Ledger(const Topology& topology, SprayPolicy spray, Paths& paths)
    : topology_(topology), spray_(spray), paths_(paths), by_port_(topology.ports.size()) {
  for (const Device& device : topology.devices) {
    std::map<DeviceId, std::uint8_t> gang_sizes;
    for (const PortId port : device.ports)
      gangs_.push_back({.position = gang_sizes[topology.across(port)]++});
    for (const PortId port : device.ports) gangs_[index(port)].size = gang_sizes[topology.across(port)];
  }
}

void Ledger::enter(const Pipeline& pipeline, const TransferGraph& graph, double from, double to) {
  by_stage_.resize(paths_.stage_count());
  for (const Strand& strand : pipeline.strands) {
    const Transfer& transfer = *strand.transfer;
    const Cargo delivered = part_of(strand.delivered, from, to);
    delivered_ += delivered * (transfer.kind == TransferKind::Multicast ? graph.members.size() : 1);
    const std::pair ends(graph.members[transfer.source], graph.members[transfer.target]);
    const bool followed = transfer.kind == TransferKind::Write && spray_ == SprayPolicy::Hash &&
                          graph.transfers.size() <= kMostFollowedConnections &&
                          (connections_.size() < kMostFollowedConnections || connections_.contains(ends));
    const Count blocks = followed ? part_of(blocks_of(transfer), from, to) : 0;
    if (blocks > 0) {
      connections_[ends].cargo += delivered;
      connections_[ends].blocks += blocks;
    }
    for (const Leg& leg : strand.legs) {
      if (blocks == 0 || leg.is_response) by_stage_[leg.stage] += part_of(leg.cargo, from, to);
    }
  }
}

void Ledger::settle() {
  for (auto& [ends, connection] : connections_) {
    if (connection.blocks > 0) spray_blocks(ends.first, ends.second, connection);
    connection = {.settled_blocks = connection.settled_blocks + connection.blocks};
  }
  for (StageId stage = 0; stage < by_stage_.size(); ++stage) {
    if (by_stage_[stage].packets > 0) deal(by_stage_[stage], paths_[stage].portions);
  }
  by_stage_.clear();
}

std::vector<PortCounts> Ledger::counts() const {
  std::vector<PortCounts> counts(by_port_.size());
  for (std::size_t id = 0; id < counts.size(); ++id) {
    PortCounts& far_end = counts[index(topology_.ports[id].peer)];
    counts[id].packets_tx = far_end.packets_rx = by_port_[id].packets;
    counts[id].data_tx_bytes = far_end.data_rx_bytes = by_port_[id].data_bytes;
    counts[id].raw_tx_bytes = far_end.raw_rx_bytes = by_port_[id].raw_bytes;
    counts[id].dataless_tx_bytes = by_port_[id].dataless_bytes;
  }
  return counts;
}

void Ledger::spray_blocks(DeviceId source, DeviceId target, const Connection& connection) {
  // The addresses go round a page: the rest of one, some whole ones, and the start of another.
  const Count first = connection.settled_blocks % kPageBlocks;
  const Count end = first + connection.blocks;
  const double block_share = 1 / static_cast<double>(connection.blocks);
  Hops hops;
  spray_range(source, target, first, std::min(end, kPageBlocks), block_share, hops);
  if (const Count pages = end / kPageBlocks; pages > 0) {
    if (pages > 1)
      spray_range(source, target, 0, kPageBlocks, block_share * static_cast<double>(pages - 1), hops);
    spray_range(source, target, 0, end % kPageBlocks, block_share, hops);
  }
  for (const auto& hop : hops) {
    std::vector<Portion> portions;
    portions.reserve(hop.size());
    for (const auto& [port, share] : hop) portions.push_back({port, share});
    deal(connection.cargo, portions);
  }
}

/// Sends one block down each way that the packet level would, and lets it stand for all that must follow it:
/// those on the same first link until the switches shift, and the same ones in every later period.
void Ledger::spray_range(DeviceId source, DeviceId target, Count first, Count end, double weight,
                         Hops& hops) const {
  const Routes& routes = paths_.routes();
  const std::vector<LocalPort>& links = routes.from(source, target).ports;
  const Count period = spray_period_blocks(source, target);
  const Count period_end = std::min(end, first + period);
  for (Count shift = first, shift_end = 0; shift < period_end; shift = shift_end) {
    shift_end = std::min(period_end, (shift / kBlocksPerShift + 1) * kBlocksPerShift);
    for (Count block = shift; block < std::min(shift_end, shift + links.size()); ++block) {
      Count alike = 0;
      for (Count other = block; other < shift_end; other += links.size())
        alike += steps_below(other, end, period);
      const Packet packet{.address = block * kSprayBlockBytes, .source = source, .target = target};
      PortId port = topology_[source].ports[links[source_spray(packet.address, target, links.size())]];
      for (std::size_t hop = 0;; ++hop) {
        if (hop == hops.size()) hops.emplace_back();
        hops[hop][static_cast<Resource>(port)] += weight * static_cast<double>(alike);
        const DeviceId device = topology_.across(port);
        if (device == target) break;
        const std::vector<LocalPort>& ways = routes.from(device, target).ports;
        const Gang input = gangs_[index(topology_[port].peer)];
        port = topology_[device].ports[ways[switch_spray(packet, input, ways.size())]];
      }
    }
  }
}

/// After this many blocks, the source and every switch on the way repeat their choices.
Count Ledger::spray_period_blocks(DeviceId source, DeviceId target) const {
  Count period = paths_.routes().from(source, target).ports.size();
  for (const StageId stage : paths_.between(source, target)) {
    for (const Portion& portion : paths_[stage].portions) {
      const DeviceId device = topology_.ports[portion.resource].device;
      if (device == source) continue;
      period = std::lcm(period, kBlocksPerShift * paths_.routes().from(device, target).ports.size());
      if (period >= kPageBlocks) return kPageBlocks;
    }
  }
  return period;
}

void Ledger::deal(const Cargo& cargo, const std::vector<Portion>& portions) {
  long double dealt = 0;
  for (const auto [port, share] : portions) {
    const auto from = static_cast<double>(dealt);
    dealt += share;
    by_port_[port] += part_of(cargo, from, static_cast<double>(dealt));
  }
}

}  // namespace nvlsim
