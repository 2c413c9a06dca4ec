// Collective algorithms, each a function from a collective to a graph of transfers. Members are positions in
// the collective's group. The chunks are left to kernels.h.
#pragma once

#include <vector>

#include "nvlsim/base/protocol/transport.h"
#include "nvlsim/data/trace/workload.h"

namespace nvlsim {

/// A part of the buffers that one member contributes to an all-gather, or keeps after a reduce-scatter.
struct Segment {
  std::int64_t offset;
  std::int64_t bytes;
  int owner;
};

/// How the members' buffers are divided, so that a result can be checked without knowing the algorithm.
struct BufferLayout {
  std::int64_t bytes = 0;  // the collective's, padded to whole segments
  std::vector<Segment> segments;
  bool is_exchange = false;        // of direct_shares()
  std::int64_t result_offset = 0;  // out of place, where the result begins as a copy of the input
  std::int64_t spare_bytes = 0;    // after the input: that result, and flags
};

struct Schedule {
  std::vector<Transfer> transfers;
  BufferLayout layout;
};

using Rings = std::vector<std::vector<int>>;

/// One of `shares` equal parts, in whole flits, as a read moves.
std::int64_t flit_share(std::int64_t bytes, int shares);

/// All-reduce, all-gather and reduce-scatter go round the rings; broadcast and reduce go along them.
Schedule ring_schedule(const Collective& collective, const Rings& rings);
/// An uneven all-gather or reduce-scatter, as PyTorch issues it: a broadcast or a reduce for each member's
/// share, all at once.
Schedule uneven_schedule(const Collective& collective, const Rings& rings);
/// All-reduce as a reduce up and a broadcast down. Within an NVLink domain, NCCL's trees are chains along its
/// rings.
Schedule tree_schedule(const Collective& collective, const Rings& rings);
/// All-reduce, all-gather and reduce-scatter in the switches: each member has its share added up, and
/// multicasts it.
Schedule nvls_schedule(const Collective& collective, int members);
/// All-to-all, send/receive, and an all-gather by copies. A buffer holds what is sent, and then what is
/// received.
Schedule direct_schedule(const Collective& collective, int members);

/// What member `from` sends to member `to` in a direct schedule, and where in the two buffers.
struct Share {
  int from;
  int to;
  std::int64_t bytes;
  std::int64_t source_offset;
  std::int64_t target_offset;
};
std::vector<Share> direct_shares(const Collective& collective, int members);

}  // namespace nvlsim
