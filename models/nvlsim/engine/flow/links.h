// Every direction of every link, by the port that sends: what it can carry now, and what its errors have
// cost.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "nvlsim/base/core/counters.h"
#include "nvlsim/base/core/random.h"
#include "nvlsim/data/scenario/scenario.h"
#include "nvlsim/engine/flow/goodput.h"
#include "nvlsim/engine/flow/link_heat.h"
#include "nvlsim/hardware/phy/lane_timeline.h"

namespace nvlsim {

/// What a level without frames needs of the real ports.
class RealPorts {
 public:
  virtual ~RealPorts() = default;
  /// The port's replays have reached their limit. `fruitless`: nothing got through since the last recovery.
  virtual void start_recovery(PortId port, bool fruitless, Time now) = 0;
  /// What the port has counted by itself.
  virtual PortCounts counts(PortId port, Time now) = 0;
  /// Those into a port that is down.
  virtual void replace_lanes(PortId port, std::vector<LanePeriod> periods, Time now) = 0;
  /// Wakes the port, and keeps it from resting while it `carries` any.
  virtual void carry_flows(PortId port, bool carries, Time now) = 0;
  /// For the lanes into the port.
  virtual void warm(PortId port, const HeatReading& reading, Time now) = 0;
};

class Links {
 public:
  Links(const Scenario& scenario, const FaultSchedule& schedule, RealPorts& ports);

  /// Fixes the time from which faults count.
  void set_workload_start(Time start);
  /// `format` has no lanes while the port carries no traffic.
  void set_format(PortId port, LineFormat format, Time now);

  const Goodput& goodput(PortId port) const { return directions_[index(port)].goodput; }
  LineFormat format(PortId port) const { return directions_[index(port)].format; }
  /// Errors, missing lanes or small buffers cost the port a share of its rate that could show.
  bool is_impaired(PortId port) const { return rate_share(port) < 1 - kImpairingLoss; }
  /// Of its full rate.
  double rate_share(PortId port) const { return directions_[index(port)].rate_share; }
  LaneConditions conditions_at(PortId port, Time now) const;
  ProtocolFaults protocol_faults_at(PortId port, Time now) const;
  /// The schedule has been changed for the port's link, which is down, from some time after `now` on.
  void follow_schedule(PortId port, const FaultSchedule& schedule, Time now);
  /// When a fault on the lanes that leave the port next begins, ends or steps up.
  Time next_change(PortId port, Time now) const;
  /// The rate by which adaptive spraying loads the port. One that delivers nothing holds packets back all the
  /// same, and so keeps its share.
  double attraction(PortId port) const;

  /// Whether any link replays, stalls, warms or poisons, so that its load matters.
  bool loads_matter() const { return loads_matter_; }
  bool load_matters(PortId port) const { return directions_[index(port)].load_matters(); }
  /// Each for a picosecond.
  struct Replays {
    double rewinds;
    double intact_markers;
    double resent_flits;
    std::optional<double> recoveries;  // if replays in a row were common enough to tell
    double fruitless_chance;           // of those
  };
  struct Load {
    double bytes_per_ps = 0;
    bool with_data = true;              // and not only responses
    double returning_bytes_per_ps = 0;  // of the other direction, whose responses and ACKs this one carries
    std::optional<Replays> replays;     // as measured; or else they follow from the goodput
  };
  void set_load(PortId port, const Load& load, Time now);
  /// In place of that: while this holds, every NVLink carries all that it can.
  void saturate(bool saturated, Time now);
  /// The first port to have sent data that were poisoned on the way.
  std::optional<PortId> poisoner() const { return poisoner_; }

  /// When a fault next begins or ends, a link's replays reach their limit, or the heat is looked at.
  Time next_due() const { return std::min({first_of(recoveries_), first_of(changes_), heat_.next_due()}); }
  /// True if a goodput may have changed.
  bool on_due(Time now);

  // These add to `counts`, which is by port, what has happened until `now`.
  void count_replays(Time now, std::vector<PortCounts>& counts);
  void count_stalls(Time now, std::vector<PortCounts>& counts) const;
  void count_saturating_packets(Time now, std::vector<PortCounts>& counts) const;
  /// Of the direction in which a port sends.
  struct Expected {
    double failures = 0;  // at the receiver
    double replays = 0;   // after those
    double timeouts = 0;  // the replays for want of an ACK
  };
  /// By port.
  std::vector<Expected> expected_until(Time now) const;
  Expected expected_until(PortId port, Time now) const;

 private:
  static constexpr double kImpairingLoss = 1e-4;

  using Agenda = std::set<std::pair<Time, PortId>>;

  /// Expected values.
  struct Sums {
    double bytes = 0;
    double bytes_since_recovery = 0;
    double loaded_ps = 0;
    double failures = 0;
    double replays = 0;   // after errors
    double timeouts = 0;  // the replays for want of an ACK
    double intact_markers = 0;
    double resent_flits = 0;
    double credit_stall_ps = 0;
    double replay_stall_ps = 0;
    /// The next recovery comes when this many more are expected; 0 if that has not been drawn.
    double recoveries_to_go = 0;
  };

  struct Direction {
    Goodput goodput;
    LineFormat format;
    double rate_share = 1;
    bool is_warmed = false;  // this direction or the other
    bool poisons = false;
    bool hears_acks = true;
    bool hears_credits = true;
    const LaneRates* heat_bers = nullptr;
    double bytes_per_ps = 0;       // that it carries
    double feedback_exposure = 0;  // the share of its codewords that hold feedback and no data
    std::optional<Replays> measured;
    Time steady_since = 0;
    Time recovery_due = kNever;
    Time summed_until = 0;
    Sums sums;

    bool is_deaf() const { return !hears_acks || !hears_credits; }
    bool load_matters() const { return is_warmed || poisons || !goodput.is_flawless(); }
    double recoveries_per_ps() const;
    Sums sums_at(Time now) const;
    void sum_until(Time now);
  };

  static Time first_of(const Agenda& agenda) { return agenda.empty() ? kNever : agenda.begin()->first; }

  LinkDevices devices_of(PortId port) const;
  double busy_ps(PortId port, Time now) const;
  double feedback_exposure(PortId port, double returning_bytes_per_ps) const;
  void start_recovery(PortId port, Time now);
  void refresh(PortId port, Time now);
  Goodput goodput_at(PortId port, Time now);
  void plan_change(PortId port, Time now);
  Random& random_of(PortId port);

  const Scenario& scenario_;
  const Topology& topology_;
  RealPorts& ports_;
  std::vector<Direction> directions_;
  std::map<PortId, LaneTimeline> timelines_;  // of the directions that a fault names
  std::map<PortId, Random> randoms_;
  LinkHeat heat_;
  /// By kind, devices, format and conditions. A large fabric has very few different directions.
  std::map<std::tuple<int, LinkDevices, LaneMask, int, LaneConditions>, Goodput> known_;
  Agenda changes_;
  Agenda recoveries_;
  std::optional<PortId> poisoner_;
  bool loads_matter_ = false;
  bool is_saturated_ = false;
};

}  // namespace nvlsim
