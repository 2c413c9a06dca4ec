#include "nvlsim/engine/flow/ledger.h"

#include <cmath>
#include <utility>

namespace nvlsim {
namespace {

/// An all-to-all of 72 GPUs is below this. With more connections, their remainders even each other out.
constexpr std::size_t kMostFollowedConnections = 8192;

/// Rounding the two ends, and not the difference, makes neighbouring parts add up.
Count part_of(Count whole, double from, double to) {
  return std::llround(static_cast<double>(whole) * to) - std::llround(static_cast<double>(whole) * from);
}

ByteCounts part_of(const ByteCounts& byte_counts, double from, double to) {
  if (from == 0 && to == 1) return byte_counts;
  return {part_of(byte_counts.packets, from, to),
          part_of(byte_counts.data_bytes / kFlitBytes, from, to) * kFlitBytes,
          part_of(byte_counts.raw_bytes, from, to), part_of(byte_counts.dataless_bytes, from, to)};
}

Count blocks_of(const Transfer& transfer, const TransferGraph& graph) {
  return sum_over_chunks(transfer, graph.lines, [block = graph.block_bytes()](std::int64_t bytes) {
    return std::max<std::int64_t>(1, (bytes + block - 1) / block);
  });
}

}  // namespace

Ledger::Ledger(const Topology& topology, bool sprays_by_hash, Paths& paths)
    : topology_(topology),
      sprays_by_hash_(sprays_by_hash && !topology.takes_shortest_paths && !topology.gpus_forward),
      paths_(paths),
      walk_(topology, paths),
      by_port_(topology.ports.size()) {}

void Ledger::enter(const Pipeline& pipeline, const TransferGraph& graph, double from, double to) {
  by_stage_.resize(paths_.stage_count());
  for (const Hop& hop : pipeline.hops) {
    const Transfer& transfer = *hop.transfer;
    const ByteCounts delivered = part_of(hop.delivered(), from, to);
    delivered_ += delivered * (transfer.kind == TransferKind::Multicast ? graph.members.size() : 1);
    const ConnectionId id{transfer.kind, graph.members[transfer.source], graph.address_of(transfer)};
    const Count blocks = follows(id, graph) ? part_of(blocks_of(transfer, graph), from, to) : 0;
    if (blocks > 0) {
      Connection& connection = connections_[id];
      if (is_to_all(transfer.kind) && connection.members.empty()) connection.members = graph.members;
      if (const int block_bytes = graph.block_bytes(); block_bytes != connection.block_bytes) {
        settle(id, connection);
        connection.settled_blocks =
            (connection.settled_blocks * std::exchange(connection.block_bytes, block_bytes) + block_bytes -
             1) /
            block_bytes;
      }
      connection.byte_counts += delivered;
      connection.blocks += blocks;
    }
    for (const Leg& leg : hop.legs) {
      const bool delivers =
          !leg.is_response && (!is_read(transfer.kind) || hop.counts_of(leg).data_bytes > 0);
      if (blocks == 0 || !delivers) by_stage_[leg.stage] += part_of(hop.counts_of(leg), from, to);
    }
  }
}

bool Ledger::follows(const ConnectionId& id, const TransferGraph& graph) const {
  const std::size_t pairs =
      is_to_all(id.kind) ? graph.members.size() * graph.members.size() : graph.transfers.size();
  return sprays_by_hash_ && pairs <= kMostFollowedConnections &&
         (connections_.size() < kMostFollowedConnections || connections_.contains(id));
}

void Ledger::settle(const ConnectionId& id, Connection& connection) {
  if (connection.blocks == 0) return;
  for (const std::vector<Portion>& hop : walk_.hops(id, connection.members, connection.settled_blocks,
                                                    connection.blocks, connection.block_bytes))
    deal(connection.byte_counts, hop);
  connection.settled_blocks += std::exchange(connection.blocks, 0);
  connection.byte_counts = {};
}

void Ledger::settle() {
  for (auto& [id, connection] : connections_) settle(id, connection);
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

void Ledger::deal(const ByteCounts& byte_counts, const std::vector<Portion>& portions) {
  long double dealt = 0;
  for (const auto [port, share] : portions) {
    const auto from = static_cast<double>(dealt);
    dealt += share;
    by_port_[port] += part_of(byte_counts, from, static_cast<double>(dealt));
  }
}

}  // namespace nvlsim
