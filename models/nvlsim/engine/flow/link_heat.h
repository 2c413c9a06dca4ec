// The temperatures of the flow level's links. All are looked at together, and only while some load or
// temperature moves.
#pragma once

#include <functional>
#include <vector>

#include "nvlsim/data/faults/schedule.h"

namespace nvlsim {

class LinkHeat {
 public:
  /// How long the port has been sending by `now`, resent flits included, at the link's full rate.
  using BusyTime = std::function<double(PortId sender, Time now)>;
  using Listener = std::function<void(PortId sender, const HeatReading& reading)>;

  LinkHeat(const Topology& topology, const FaultSchedule& schedule, BusyTime busy_ps);

  /// With the readings before there is any load.
  void for_each(const Listener& listener) const;
  void set_workload_start(Time start);
  void follow_schedule(PortId receiver, const FaultSchedule& schedule);
  /// To be called before a load changes.
  void on_load_change(Time now);

  Time next_due() const { return due_; }
  /// Tells of the directions whose error rates have changed.
  void look(Time now, const Listener& on_change);

 private:
  struct Heated {
    PortId sender;
    PortId receiver;
    LaneHeat heat;
    std::array<double, 2> busy_ps{};  // of the two, at the last look
  };

  double take_busy_ps(Heated& heated, Time now) const;
  Time interval() const { return heated_.front().heat.interval(); }

  BusyTime busy_ps_;
  std::vector<Heated> heated_;
  Time due_ = kNever;
  bool load_has_changed_ = false;
};

}  // namespace nvlsim
