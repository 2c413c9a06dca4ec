// NCCL's choice of algorithm and protocol. It goes by NCCL's own cost model, which knows nothing of faults
// and is not always right, so a run makes the choices that a real job would. It times nothing.
#pragma once

#include "nvlsim/data/scenario/scenario.h"

namespace nvlsim {

/// What NCCL finds out about a group when it sets it up.
struct GroupTopology {
  int members;
  int links;  // that a member's rings leave by
  bool over_pcie;
  bool has_nvls;
  bool is_switched;      // so all of its rings are the same
  bool is_fully_linked;  // NVLink joins every pair
};

struct Choice {
  Algorithm algorithm;
  Protocol protocol;

  bool operator==(const Choice&) const = default;
};

/// Fills in what `wanted` leaves at Auto, for a collective that goes by ring, tree or NVLS. One that lacks
/// the wanted algorithm goes by ring.
Choice tune(const Collective& collective, const GroupTopology& group_topology, Choice wanted,
            const Parameters& parameters);

/// For sends and receives, which lack LL128.
Protocol tune_sends(std::int64_t largest_bytes, Protocol wanted);

}  // namespace nvlsim
