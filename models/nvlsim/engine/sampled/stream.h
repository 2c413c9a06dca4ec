// A stream is a transfer while it has bytes to send. Between two chunks or repeats it may pause.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "nvlsim/engine/sampled/sample_book.h"

namespace nvlsim {

struct Situation;

/// What all runs of one transfer have in common.
struct Track {
  Track(const TransferGraph& whole, const Transfer& transfer, PipelineArena& arena);

  const Hop& hop() const { return pipeline.hops[0]; }
  const Transfer& transfer() const { return *hop().transfer; }

  const TransferGraph* graph;
  Pipeline pipeline;  // of this transfer alone
  std::vector<BundleId> bundles;
  int* active_streams = nullptr;  // between its two ends, once it has been laid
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
  double progress_at(Time now) const { return std::min(1.0, (offered_bytes - left_bytes_at(now)) / bytes); }

  Track* track = nullptr;
  std::uint64_t serial = 0;  // 0 until its first piece
  Time began = 0;
  // Its track's, at hand for the passes over a crowd:
  double bytes = 0;
  double kernel_bytes_per_ps = 0;
  int repeats = 0;

  double offered_bytes = 0;
  double entered = 0;  // into the ledger, as progress

  // The piece that is leaving:
  double piece_bytes = 0;
  double left_bytes = 0;
  Time since = 0;
  std::optional<std::size_t> queue_position;  // among the ends
  StreamService service;
  double trickle_bytes_per_ps = 0;  // while it is stalled

  Time active_since = kNever;
  Time unanswered_since = kNever;
  std::uint64_t links_edition = 0;  // for which the next four hold
  std::uint64_t key = 0;            // its shape, with the state of its links
  std::uint64_t connection = 0;     // likewise
  Service delays{};
  double most_bytes_per_ps = 0;  // that its kernel and its open requests allow
  Precedent* precedent = nullptr;
  std::uint64_t precedent_key = 0;

  std::shared_ptr<Situation> situation;
  Time in_situation_since = 0;
  bool is_measured = false;  // its service is from that very situation
  Time accounted_until = 0;
  Time unmeasured_time = 0;
  UseClock* use = nullptr;
  std::uint64_t visit = 0;
};

}  // namespace nvlsim
