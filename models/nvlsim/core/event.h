#pragma once

#include <string>

#include "nvlsim/core/time.h"

namespace nvlsim {

/// One line of a run's event log.
struct Event {
  Time time;          // from the start of the workload, so negative during training
  std::string place;  // "gpu0.link3", or "fabric"
  std::string kind;   // "recovery", "active", "fault", "reroute"
  std::string detail;
};

}  // namespace nvlsim
