// Which ports the packet level would send a connection's blocks by, found without visiting every block.
#pragma once

#include <map>
#include <vector>

#include "nvlsim/base/core/counters.h"
#include "nvlsim/base/protocol/spray.h"
#include "nvlsim/base/protocol/transport.h"
#include "nvlsim/engine/flow/paths.h"

namespace nvlsim {

/// The transfers of one kind between the same ends fill consecutive blocks of addresses.
struct ConnectionId {
  TransferKind kind;
  DeviceId source;
  DeviceId target;  // or a multicast group

  auto operator<=>(const ConnectionId&) const = default;
};

class SprayWalk {
 public:
  SprayWalk(const Topology& topology, Paths& paths);

  /// For each hop, the ports that send the data of `blocks` blocks from `first` on. `members` are a group's.
  std::vector<std::vector<Portion>> hops(ConnectionId connection, const std::vector<DeviceId>& members,
                                         Count first, Count blocks, int block_bytes);

 private:
  struct Walk {
    ConnectionId connection;
    const std::vector<DeviceId>& members;
    std::vector<LocalPort> links;
    int block_bytes;
    Count period_blocks;
    /// By the port that receives, which keeps each member's together.
    std::vector<std::map<PortId, double>> hops;
  };

  void walk_range(Walk& walk, Count first, Count end, double weight);
  void follow(Walk& walk, const Packet& packet, PortId sender, std::size_t hop, double weight);
  Count period_blocks(const Walk& walk);

  const Topology& topology_;
  Paths& paths_;
  std::vector<Gang> gangs_;  // by port
};

}  // namespace nvlsim
