// Which links to read at a sample, in a run that has too many samples to read them all. Between two readings
// of a link its counts rise evenly.
#pragma once

#include <deque>
#include <vector>

#include "nvlsim/engine/fabric/fabric.h"
#include "nvlsim/engine/flow/fluid_model.h"

namespace nvlsim {

/// Whether the scenario's samples need such a plan. Throws InputError if they are too many even then.
bool reads_only_changes(const Scenario& scenario);

class ReadingPlan {
 public:
  /// Before the simulation starts.
  ReadingPlan(const Scenario& scenario, Fabric& fabric);

  /// By port, and alike at both ends of a link. `time` counts from the workload's start, and `flows` is null
  /// on an idle fabric.
  std::vector<bool> links_to_read(Time time, const FluidModel::CountSnapshot* flows);

 private:
  struct Watch final : LinkMonitor {
    void on_change(const ManagedEnd& end, const StateChange& /*change*/) override {
      has_changed = true;
      is_up = kCarriesTraffic.has(end.state());
    }
    void on_heat(const HeatReading& /*reading*/, Time /*now*/) override { has_changed = true; }

    bool has_changed = true;
    bool is_up = true;
    Count sent_bytes = 0;
    std::optional<double> slope;  // of those, since its last reading
  };

  bool is_struck(PortId receiver, Time time) const;
  static bool has_turned(Watch& watch, Count sent_bytes, double advance);

  Time interval_;
  const Topology& topology_;
  const FaultSchedule& schedule_;
  std::deque<Watch> watches_;  // by port
  double clock_ = 0;           // steps, or else time
};

}  // namespace nvlsim
