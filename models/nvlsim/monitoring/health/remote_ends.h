// `nvlink -R` names each far end by its bus id, but not which GPU has which. This works it out.
#pragma once

#include "nvlsim/monitoring/telemetry/snapshot.h"

namespace nvlsim {

/// Gives each GPU its bus id, each link its peer and each Xid its GPU, as far as the text allows.
void connect_remote_ends(Snapshot& snapshot);

}  // namespace nvlsim
