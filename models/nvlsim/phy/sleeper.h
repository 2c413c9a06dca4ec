#pragma once

#include "nvlsim/core/time.h"

namespace nvlsim {

/// A device or a port that sleeps until there is work for it.
class Sleeper {
 public:
  virtual ~Sleeper() = default;

  /// Makes sure that it is awake in the window that holds `time`.
  void expect(Time time) {
    if (time < booked_) book(time);
  }

 protected:
  virtual void book(Time time) = 0;

  Time booked_ = kNever;  // in the next window in which it will be awake
};

}  // namespace nvlsim
