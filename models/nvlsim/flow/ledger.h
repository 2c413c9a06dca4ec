// The traffic counters. Pipelines are entered by stage and by connection as they finish, and dealt out to the
// ports only when the routes change or somebody looks.
#pragma once

#include <map>
#include <vector>

#include "nvlsim/flow/pipeline.h"
#include "nvlsim/protocol/spray.h"

namespace nvlsim {

class Ledger {
 public:
  Ledger(const Topology& topology, SprayPolicy spray, Paths& paths);

  /// Enters the part of a pipeline between two shares of its progress. Its parts add up to exactly the whole.
  void enter(const Pipeline& pipeline, const TransferGraph& graph, double from, double to);
  /// Deals out all entries, by the routes under which they were made.
  void settle();

  /// By port, as of the last settle().
  std::vector<PortCounts> counts() const;
  const Cargo& delivered() const { return delivered_; }

 private:
  /// The writes from one endpoint to another, which fill consecutive blocks of addresses.
  struct Connection {
    Cargo cargo;
    Count settled_blocks = 0;
    Count blocks = 0;
  };
  using Hops = std::vector<std::map<Resource, double>>;

  void spray_blocks(DeviceId source, DeviceId target, const Connection& connection);
  void spray_range(DeviceId source, DeviceId target, Count first, Count end, double weight, Hops& hops) const;
  Count spray_period_blocks(DeviceId source, DeviceId target) const;
  void deal(const Cargo& cargo, const std::vector<Portion>& portions);

  const Topology& topology_;
  SprayPolicy spray_;
  Paths& paths_;
  std::vector<Gang> gangs_;  // by port
  std::map<std::pair<DeviceId, DeviceId>, Connection> connections_;
  std::vector<Cargo> by_stage_;
  std::vector<Cargo> by_port_;
  Cargo delivered_;
};

}  // namespace nvlsim
