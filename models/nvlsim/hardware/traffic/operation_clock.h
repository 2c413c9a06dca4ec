// An operation's time runs from its last member's call until its last member is done.
//
// That is not enough where a member may have little or nothing to send: the bytes of a send, a broadcast or a
// gather can be in the receiver's buffer before it calls. The time in which they were moving then counts too.
#pragma once

#include <vector>

#include "nvlsim/base/core/time.h"

namespace nvlsim {

class OperationClock {
 public:
  struct Span {
    Time start;
    Time duration;
  };

  /// The member's kernel has begun, `launch_time` after its call.
  void on_join(Time now, Time launch_time);
  void on_sent(Time from, Time until);
  void on_done(Time now);

  Time last_done() const { return last_done_; }
  Span span() const;

 private:
  Time launch_time_ = 0;
  Time last_join_ = 0;
  Time last_done_ = 0;
  std::vector<std::pair<Time, Time>> sending_;
};

}  // namespace nvlsim
