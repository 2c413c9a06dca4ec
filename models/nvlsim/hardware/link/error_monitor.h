#pragma once

#include "nvlsim/hardware/link/link_end.h"

namespace nvlsim {

/// Counts a receiver's errors in windows that lie back to back from the start of the workload, and acts on a
/// window that holds too many. It sleeps through those in which even the raw errors could not be that many.
class ErrorMonitor {
 public:
  /// `added_ber` is the most that heat can add to the lanes' errors.
  ErrorMonitor(LinkEnd& end, const ChannelFaults& faults, double added_ber);

  /// The end has to wake at `workload_start`.
  void start(Time workload_start);

 private:
  /// Keeps a run that is stuck, or a platform that is left to itself, from going on for ever.
  static constexpr int kMostWindows = 1'000'000;

  void look(Time now);
  void judge(Count errors, Time now);
  Time next_doubt(Time now) const;

  LinkEnd& end_;
  const MonitorParameters& monitor_;
  std::vector<std::pair<Time, Time>> doubtful_;  // from and until, in the workload's time
  Time start_ = 0;
  int windows_ = 0;
  Count counted_ = 0;
  bool is_in_window_ = false;
  bool is_alarmed_ = false;
};

}  // namespace nvlsim
