#pragma once

#include <optional>
#include <vector>

#include "nvlsim/data/trace/workload.h"

namespace nvlsim {

/// A communication that waits for ever.
struct Deadlock {
  int gpu;
  std::size_t step;
  std::vector<int> missing;               // the members that never get to it
  std::size_t step_of_first_missing = 0;  // where that one waits instead
};

/// A collective ends once all its members have launched it, a receive once its send is launched, and a send
/// at once.
std::optional<Deadlock> find_deadlock(const Workload& workload);

}  // namespace nvlsim
