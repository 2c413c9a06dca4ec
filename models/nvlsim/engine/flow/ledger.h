// The traffic counters. Pipelines are entered by stage and by connection as they finish, and dealt out to the
// ports only when the routes change or somebody looks.
#pragma once

#include <unordered_map>
#include <vector>

#include "nvlsim/engine/flow/pipeline.h"
#include "nvlsim/engine/flow/spray_walk.h"

namespace nvlsim {

class Ledger {
 public:
  Ledger(const Topology& topology, bool sprays_by_hash, Paths& paths);

  /// Enters the part of a pipeline between two shares of its progress. Its parts add up to exactly the whole.
  void enter(const Pipeline& pipeline, const TransferGraph& graph, double from, double to);
  /// Deals out all entries, by the routes under which they were made.
  void settle();

  /// By port, as of the last settle().
  std::vector<PortCounts> counts() const;
  const ByteCounts& delivered() const { return delivered_; }

 private:
  struct Connection {
    std::vector<DeviceId> members;  // of its group, if it has one
    ByteCounts byte_counts;
    Count settled_blocks = 0;
    int block_bytes = kSprayBlockBytes;
    Count blocks = 0;
  };

  struct Hash {
    std::size_t operator()(const ConnectionId& id) const {
      return (index(id.kind) * kMaxEndpoints + index(id.source)) * kMaxEndpoints + index(id.target);
    }
  };

  bool follows(const ConnectionId& id, const TransferGraph& graph) const;
  void settle(const ConnectionId& id, Connection& connection);
  void deal(const ByteCounts& byte_counts, const std::vector<Portion>& portions);

  const Topology& topology_;
  bool sprays_by_hash_;
  Paths& paths_;
  SprayWalk walk_;
  std::unordered_map<ConnectionId, Connection, Hash> connections_;
  std::vector<ByteCounts> by_stage_;
  std::vector<ByteCounts> by_port_;
  ByteCounts delivered_;
};

}  // namespace nvlsim
