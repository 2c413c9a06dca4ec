// A kernel without a size gets the one at which the model, on the system that recorded it, takes its recorded
// time.
#pragma once

#include "nvlsim/data/trace/load.h"

namespace nvlsim {

/// As load_workload(), and every collective has a size.
Workload load_sized_workload(const TraceRequest& request);

}  // namespace nvlsim
