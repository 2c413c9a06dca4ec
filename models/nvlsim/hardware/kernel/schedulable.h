#pragma once

#include "nvlsim/base/core/time.h"

namespace nvlsim {

/// A device or a port that sleeps until there is work for it.
class Schedulable {
 public:
  virtual ~Schedulable() = default;

  /// Makes sure that it is awake in the window that holds `time`.
  void schedule_wakeup(Time time) {
    if (time < wakeup_time_) advance_wakeup(time);
  }

 protected:
  virtual void advance_wakeup(Time time) = 0;

  Time wakeup_time_ = kNever;  // in the next window in which it will be awake
};

}  // namespace nvlsim
