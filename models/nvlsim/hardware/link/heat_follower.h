#pragma once

#include "nvlsim/hardware/link/link_end.h"

namespace nvlsim {

/// Warms the lanes into one end by the packets that pass it. It sleeps while the link is idle and has cooled.
class HeatFollower final : private LinkMonitor {
 public:
  HeatFollower(LinkEnd& end, LaneHeat heat);

  /// Returns when the end first has to wake for it.
  Time start(Time workload_start);

 private:
  void on_sent(const ManagedEnd& end, const Frame& frame) override;
  void on_received(const ManagedEnd& end, const Frame& frame, Verdict verdict) override;
  void count(const Frame& frame, Count& flits);
  void look_at(Time time);
  void look(Time now);

  LinkEnd& end_;
  LaneHeat heat_;
  double flit_ps_;
  Time look_due_ = kNever;
  // Since the last look, resent ones included:
  Count flits_sent_ = 0;
  Count flits_received_ = 0;
};

}  // namespace nvlsim
