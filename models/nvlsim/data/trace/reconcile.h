#pragma once

#include "nvlsim/data/trace/capture.h"

namespace nvlsim {

/// Fills in what no single file holds, but the members' files do together: the shares of an uneven all-gather
/// or reduce-scatter, a root that only the root's own record shows, and the splits of an all-to-all of which
/// only totals are recorded. Each assumption leaves a note. Throws InputError.
void reconcile_ranks(Capture& capture);

}  // namespace nvlsim
