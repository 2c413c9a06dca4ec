#pragma once

#include "nvlsim/base/core/time.h"

namespace nvlsim {

/// A device or a port that sleeps until there is work for it.
class Schedulable {
 public:
  virtual ~Schedulable() = default;

  /// Makes sure that it is awake in the window that holds `time`.
  virtual void schedule_wakeup(Time time) = 0;
};

}  // namespace nvlsim
