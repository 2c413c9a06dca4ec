#pragma once

#include "nvlsim/hardware/phy/flit_path.h"

namespace nvlsim {

/// Sixteen bytes that came out of the decoder wrong, or in a block that it gave up on.
struct DamagedFlit {
  std::int64_t slot;
  bool rejected;
  Flit wrong_bits;
};

/// Runs the real decoder on the run's error pattern alone, and appends what that leaves.
inline void decode_errors(const LineCoding& coding, const BlockRun& run, PortCounts& counts,
                          Ring<DamagedFlit>& damage) {
  if (run.errors == nullptr || coding.fec->absorb(*run.errors, counts)) return;
  std::vector<Flit>& flits = CodingScratch::of_this_thread().flits;
  flits.resize(run.flits);
  const RejectedBlocks rejected_blocks = coding.fec->decode(*run.errors, flits, counts);
  for (int n = 0; n < run.flits; ++n) {
    const bool rejected = (rejected_blocks >> n / coding.block.flits & 1) != 0;
    if (rejected || flits[n] != 0) damage.push({run.first_slot + n, rejected, flits[n]});
  }
}

}  // namespace nvlsim
