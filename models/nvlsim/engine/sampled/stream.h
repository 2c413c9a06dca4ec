// A stream is a transfer while it has bytes to send. Between two chunks or repeats it may pause.
#pragma once

#include <limits>
#include <memory>
#include <vector>

#include "nvlsim/engine/sampled/sample_book.h"

namespace nvlsim {

struct Situation;

inline double kernel_bytes_per_ps(const Transfer& transfer) {
  return transfer.pace.send_ps == 0 ? std::numeric_limits<double>::max() : 1 / transfer.pace.send_ps;
}

/// What all runs of one transfer have in common.
struct Track {
  Track(const TransferGraph& whole, const Transfer& transfer, PipelineArena& arena);

  const Hop& hop() const { return pipeline.hops[0]; }
  const Transfer& transfer() const { return *hop().transfer; }

  const TransferGraph* graph;
  Pipeline pipeline;  // of this transfer alone
  std::vector<BundleId> bundles;
  // Hashes:
  std::uint64_t ends;
  std::uint64_t connection;  // of those, and of its packets and pieces
  std::uint64_t shape;       // of its pace and its rough size
};

/// The last thing that was measured of a connection, with its links in one state and in one kind of
/// situation.
struct Precedent {
  double speed;  // against the estimate
  StreamService service;
  Sample* sample = nullptr;  // null if there is nothing
  std::uint32_t position;    // in that sample
};

struct Stream {
  double left_bytes_at(Time now) const {
    return std::max(0.0,
                    left_bytes - service.bytes_per_ps * static_cast<double>(std::max<Time>(0, now - since)));
  }
  /// From 0 to 1, of the whole transfer.
  double progress_at(Time now) const {
    return std::min(1.0, (offered_bytes - left_bytes_at(now)) / track->pipeline.bytes);
  }

  Track* track = nullptr;
  std::uint64_t serial = 0;  // 0 until its first piece
  Time began = 0;
  double offered_bytes = 0;
  double entered = 0;  // into the ledger, as progress

  // The piece that is leaving:
  double piece_bytes = 0;
  double left_bytes = 0;
  Time since = 0;
  Time end = kNever;
  StreamService service;
  double trickle_bytes_per_ps = 0;  // while it is stalled

  Time active_since = kNever;
  Time unanswered_since = kNever;
  std::uint64_t links_edition = 0;  // for which the next two hold
  std::uint64_t key = 0;            // its shape, with the state of its links
  std::uint64_t connection = 0;     // likewise
  Precedent* precedent = nullptr;

  std::shared_ptr<Situation> situation;
  Time in_situation_since = 0;
  bool is_measured = false;  // its service is from that very situation
  Time accounted_until = 0;
  Time unmeasured_time = 0;
  UseClock* use = nullptr;
  std::uint64_t visit = 0;
};

}  // namespace nvlsim
