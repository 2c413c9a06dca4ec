#pragma once

#include <string>
#include <vector>

#include "nvlsim/base/core/time.h"

namespace nvlsim {

/// One line of a run's event log.
struct Event {
  Time time;          // from the start of the workload, so negative during training
  std::string place;  // "gpu0.link3", or "fabric"
  std::string kind;   // "recovery", "active", "fault", "reroute"
  std::string detail;
  /// The faults behind it, each by its kind and target: "ber gpu0.link3.rx; link_down switch2". Empty for
  /// none.
  std::string cause;
  /// Of an injected fault: for each direction that it affects, the port that receives.
  std::vector<std::string> ports;
};

}  // namespace nvlsim
