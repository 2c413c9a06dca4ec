// How long a pipeline takes: the longest path through its chunks, found without visiting them.
//
// A path through the chunks either stays with a transfer for its next chunk, or follows a chunk on to the
// transfer that waits for it. The longest does all its staying at the slowest transfer that it meets, so only
// its hops have to be looked at.
#pragma once

#include <span>
#include <vector>

#include "nvlsim/engine/flow/pipeline.h"

namespace nvlsim {

/// What a hop gets from the fabric.
struct Service {
  double byte_ps;     // of the wire, while the hop has a chunk to send
  double latency_ps;  // from a byte leaving until it has arrived
  double answer_ps;   // from then until the source knows
};

/// How long after the pipeline's start a hop is over.
struct Ending {
  double departure_ps;  // its last byte has left
  double source_ps;     // its source is done with it
  double receiver_ps;
  /// How far the receiver's copying falls behind during the last repeat; below 0, how much it could make up.
  /// Where it is above 0, receiver_ps includes it.
  double backlog_ps;
};

std::vector<Ending> find_endings(const Pipeline& pipeline, std::span<const Service> services);

/// One transfer that only its wire and its kernel hold up, and that leaves its receiver no backlog. Its last
/// byte leaves when the slower of the two has sent them all, and only its last rate shows in its ending.
bool is_plain(const Pipeline& pipeline);
/// As find_endings() gives it.
Ending plain_ending(const Transfer& transfer, const Service& service);

// For a hop of a chain:
/// From its start until the next hop can act on its first chunk.
double first_handover_ps(const Transfer& transfer, const Service& service);
/// From the last departure of the hop before until this one's, if it has kept up.
double last_relay_ps(const Transfer& before, const Service& its_service, const Transfer& transfer,
                     const Service& service);

}  // namespace nvlsim
