// Ring buffers start at different operations, a hung job stops at different ones, and profilers lose records.
// For such traces (Capture::loses_records), this keeps what the ranks have in common. Groups must list their
// members.
#pragma once

#include "nvlsim/data/trace/capture.h"

namespace nvlsim {

/// Leaves out the collectives that not every member holds, and the sends and receives that lack their other
/// end. Returns the ranks that recorded nothing at all, which do not count as members for this.
std::vector<int> leave_out_unmatched(Capture& capture);

/// Gives each of the `silent` ranks its part in the collectives that the other members of its groups hold.
void join_silent_ranks(Capture& capture, const std::vector<int>& silent);

}  // namespace nvlsim
