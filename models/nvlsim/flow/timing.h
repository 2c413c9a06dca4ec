// How long a pipeline takes: the longest path through its chunks, found without visiting them.
//
// A path through the chunks either stays with a transfer for its next chunk, or follows a chunk on to the
// transfer that waits for it. The longest does all its staying at the slowest transfer that it meets, so only
// its hops have to be looked at.
#pragma once

#include <span>
#include <vector>

#include "nvlsim/flow/pipeline.h"

namespace nvlsim {

/// What a strand gets from the fabric.
struct Service {
  double byte_ps;     // while it has a chunk to send
  double latency_ps;  // from a byte leaving until it has arrived
  double answer_ps;   // from then until the source knows
};

/// For each strand, how long after the pipeline's start its last byte leaves.
std::vector<double> last_departures_ps(const Pipeline& pipeline, std::span<const Service> services);

}  // namespace nvlsim
