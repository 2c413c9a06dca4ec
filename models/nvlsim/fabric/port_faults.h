// Brings to each port what its channel does not do by itself: upsets, heat and the error-rate monitor.
#pragma once

#include <deque>

#include "nvlsim/faults/schedule.h"
#include "nvlsim/link/error_monitor.h"
#include "nvlsim/link/heat_follower.h"
#include "nvlsim/phy/sleeper.h"
#include "nvlsim/scenario/scenario.h"

namespace nvlsim {

class PortFaults {
 public:
  PortFaults(const Scenario& scenario, const FaultSchedule& schedule)
      : scenario_(scenario), schedule_(schedule) {}

  /// Each NVLink port, before the simulation starts.
  void attend(PortId port, LinkEnd& end, Sleeper& sleeper);
  /// `workload_start` lies at least a window ahead.
  void start(Time workload_start);

 private:
  struct Attended {
    PortId port;
    LinkEnd* end;
    Sleeper* sleeper;
    std::optional<HeatFollower> heat;
    std::optional<ErrorMonitor> monitor;
  };

  void post_upsets(const Attended& attended, Time workload_start) const;

  const Scenario& scenario_;
  const FaultSchedule& schedule_;
  std::deque<Attended> attended_;
};

}  // namespace nvlsim
