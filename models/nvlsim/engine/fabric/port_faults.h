// Brings to each port what its channel does not do by itself: protocol faults, heat and the error-rate
// monitor.
#pragma once

#include <deque>

#include "nvlsim/data/faults/schedule.h"
#include "nvlsim/data/scenario/scenario.h"
#include "nvlsim/hardware/kernel/schedulable.h"
#include "nvlsim/hardware/link/error_monitor.h"
#include "nvlsim/hardware/link/heat_follower.h"

namespace nvlsim {

class PortFaults {
 public:
  PortFaults(const Scenario& scenario, const FaultSchedule& schedule)
      : scenario_(scenario), schedule_(schedule) {}

  /// Each NVLink port, before the simulation starts.
  void attach(PortId port, ManagedEnd& end, Schedulable& wakeup);
  /// `workload_start` lies at least a window ahead.
  void start(Time workload_start);

 private:
  struct Attached {
    PortId port;
    ManagedEnd* end;
    Schedulable* wakeup;
    std::optional<HeatFollower> heat;
    std::optional<ErrorMonitor> monitor;
  };

  void post_protocol_faults(const Attached& attached, Time workload_start) const;

  const Scenario& scenario_;
  const FaultSchedule& schedule_;
  std::deque<Attached> attached_;
};

}  // namespace nvlsim
