// Every direction of every link, by the port that sends: what it can carry now, and what its errors have
// cost.
#pragma once

#include <functional>
#include <map>
#include <queue>
#include <vector>

#include "nvlsim/core/counters.h"
#include "nvlsim/core/random.h"
#include "nvlsim/flow/goodput.h"
#include "nvlsim/phy/lane_timeline.h"
#include "nvlsim/scenario/scenario.h"

namespace nvlsim {

/// What the flow level needs of the real ports.
class RealPorts {
 public:
  virtual ~RealPorts() = default;
  /// The port's replays have reached their limit. `fruitless`: nothing got through since the last recovery.
  virtual void start_recovery(PortId port, bool fruitless, Time now) = 0;
  /// Flits or codewords that the port's receiver has given up on.
  virtual Count failures(PortId port, Time now) = 0;
};

class Links {
 public:
  Links(const Scenario& scenario, RealPorts& ports);

  /// Fixes the time from which faults count.
  void set_workload_start(Time start);
  /// `format` has no lanes while the port carries no traffic.
  void set_format(PortId port, LineFormat format, Time now);

  const Goodput& goodput(PortId port) const { return directions_[index(port)].goodput; }

  /// Whether any link replays or stalls, so that its load matters.
  bool has_errors() const { return has_errors_; }
  /// Takes all traffic off, before set_load() puts the new on.
  void clear_loads(Time now);
  void set_load(PortId port, double bytes_per_ps, Time now);

  /// When a fault next begins or ends, or a link's replays reach their limit.
  Time next_due() const { return std::min(recovery_due_, changes_.empty() ? kNever : changes_.top().first); }
  void on_due(Time now);

  /// Adds the replays until `now` to `counts`, which is by port.
  void count_replays(Time now, std::vector<PortCounts>& counts);
  void count_stalls(Time now, std::vector<PortCounts>& counts) const;
  /// By port, until `now`.
  std::vector<double> expected_replays(Time now) const;

 private:
  struct Direction {
    Goodput goodput;
    LineFormat format;
    double replays_per_ps = 0;
    // Shares of the time, at the present load:
    double credit_stall = 0;
    double replay_stall = 0;
    Time summed_until = 0;
    Time steady_since = 0;
    // Expected values so far:
    double failures = 0;
    double replays = 0;
    double intact_markers = 0;
    double resent_flits = 0;
    double credit_stall_ps = 0;
    double replay_stall_ps = 0;
    /// The next recovery comes when this many more are expected; 0 if that has not been drawn.
    double recoveries_to_go = 0;
  };

  struct Known {
    LinkKind kind;
    LinkDevices devices;
    LineFormat format;
    LaneConditions conditions;
    Goodput goodput;
  };

  LinkDevices devices_of(PortId port) const;
  static void sum_until(Direction& direction, Time now);
  void refresh(PortId port, Time now);
  void plan_change(PortId port, Time now);
  Random& random_of(PortId port);

  const Scenario& scenario_;
  const Topology& topology_;
  RealPorts& ports_;
  std::map<LinkKind, LinkParameters> kinds_;
  std::vector<Direction> directions_;
  std::map<PortId, LaneTimeline> timelines_;  // of the directions that a fault names
  std::map<PortId, Random> randoms_;
  std::vector<Known> known_;  // a large fabric has very few different directions
  std::vector<PortId> replaying_;
  std::priority_queue<std::pair<Time, PortId>, std::vector<std::pair<Time, PortId>>, std::greater<>> changes_;
  bool has_errors_ = false;
  Time recovery_due_ = kNever;
  PortId recovering_next_{};
};

}  // namespace nvlsim
