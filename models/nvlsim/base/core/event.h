#pragma once

#include <string>
#include <string_view>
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

  /// "gpu_down", for the injection of such a fault, and empty for any other event.
  std::string_view injected_kind() const {
    return kind == "injected" ? std::string_view(detail).substr(0, detail.find_first_of(" ,")) : "";
  }
};

}  // namespace nvlsim
