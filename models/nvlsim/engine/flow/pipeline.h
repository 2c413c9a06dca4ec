// Transfers that wait for each other keep one pace, so the flow level moves them as one: a ring, a tree, or
// a transfer that stands alone. The hops of a chain from or to a root are pipelines of their own, since each
// is over when its own bytes have left.
#pragma once

#include <array>
#include <memory_resource>
#include <optional>
#include <span>
#include <vector>

#include "nvlsim/base/core/counters.h"
#include "nvlsim/base/core/parameters.h"
#include "nvlsim/base/protocol/packet.h"
#include "nvlsim/base/protocol/transport.h"
#include "nvlsim/engine/flow/paths.h"

namespace nvlsim {

/// Packets, as a port counts them.
struct ByteCounts {
  Count packets = 0;
  Count data_bytes = 0;
  Count raw_bytes = 0;
  Count dataless_bytes = 0;  // of the raw ones

  ByteCounts& operator+=(const ByteCounts& other) {
    return *this = {packets + other.packets, data_bytes + other.data_bytes, raw_bytes + other.raw_bytes,
                    dataless_bytes + other.dataless_bytes};
  }
  ByteCounts operator*(Count times) const {
    return {packets * times, data_bytes * times, raw_bytes * times, dataless_bytes * times};
  }
};

enum class LegKind : std::uint8_t { Request, Answer, Other };

/// What one transfer sends over one stage. Sharing reads those of a whole crowd, so it is kept small.
struct Leg {
  double raw_bytes;
  StageId stage;
  LegKind kind;
  /// Responses to writes have a channel of their own, so they load a link but do not queue behind its data.
  bool is_response;
};

/// One transfer of a pipeline.
struct Hop {
  const Transfer* transfer;
  /// As in the transfer, but by position in the pipeline, and without those that never hold anything up.
  std::vector<Dependency> after;
  std::span<const Leg> legs;              // among the pipeline's
  std::array<ByteCounts, 3> byte_counts;  // by LegKind

  const ByteCounts& counts_of(const Leg& leg) const { return byte_counts[index(leg.kind)]; }
  /// To each receiver.
  const ByteCounts& delivered() const {
    return byte_counts[index(is_read(transfer->kind) ? LegKind::Answer : LegKind::Request)];
  }
};

/// Once it has been laid, it may be moved but not copied.
struct Pipeline {
  /// Each comes after those that it waits for. A ring is opened before a hop that can begin at once.
  std::pmr::vector<Hop> hops;
  std::pmr::vector<Leg> legs;  // of all hops
  bool is_ring = false;
  double bytes = 1;           // of its longest transfer, over all repeats
  std::uint64_t laid_on = 0;  // the edition of the paths
  // In a chain:
  std::optional<std::uint32_t> upstream;
  std::optional<std::uint32_t> downstream;
};

/// Those of one graph lie side by side in it, and go all at once.
using PipelineArena = std::pmr::monotonic_buffer_resource;

Pipeline pipeline_of(const Transfer& transfer, PipelineArena& arena);
/// The pipelines point into `graph`, and have no legs yet.
std::vector<Pipeline> find_pipelines(const TransferGraph& graph, PipelineArena& arena);

/// Gives the hops their legs under the present routes. Throws Unreachable.
void lay(Pipeline& pipeline, const TransferGraph& graph, const Topology& topology,
         const Parameters& parameters, Paths& paths);

/// Adds up `of_chunk(bytes on the wire)` over the chunks of all repeats, without visiting them.
template <class OfChunk>
auto sum_over_chunks(const Transfer& transfer, Lines lines, OfChunk of_chunk) {
  const std::int64_t full_chunks = transfer.chunks_per_repeat() - 1;
  auto sum = of_chunk(lines.on_wire(transfer.chunk_size(full_chunks)));
  sum += of_chunk(lines.on_wire(transfer.chunk_bytes)) * full_chunks;
  return sum * transfer.repeats;
}

}  // namespace nvlsim
