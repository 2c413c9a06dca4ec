// What happened in a run, with cause and effect kept apart: the injected faults are events of their own, and
// each retrain, reroute and failure names those behind it.
#pragma once

#include <optional>
#include <span>

#include "nvlsim/base/core/event.h"
#include "nvlsim/data/faults/causes.h"
#include "nvlsim/hardware/link/training.h"

namespace nvlsim {

/// Where to look for the cause of a job's failure.
struct FailureScope {
  std::optional<FaultKind> kind;  // only faults of this kind can have done it
  std::vector<DeviceId> near;     // or else the links of these devices; with none, any link and any stall
  std::optional<PortId> link;     // or just this one
};

class EventLog {
 public:
  EventLog(const Topology& topology, const Parameters& parameters, const FaultSchedule& schedule);

  void set_workload_start(Time start) { start_ = start; }

  /// In the order of their times.
  void add_change(PortId port, const StateChange& change, LineFormat format, const LinkParameters& link);
  /// Something that the faults on the port's link have caused within `span` before `time`.
  void add_at_port(Time time, PortId port, std::string kind, std::string detail, Time span);
  /// What the fabric manager has done about these ports' links.
  void add_response(Time time, std::string place, std::string kind, std::string detail,
                    std::span<const PortId> ports);

  /// Whether a fault on a single lane of the port's link holds at `time`.
  bool has_bad_lane(PortId port, Time time) const;
  Causes causes_of_failure(const FailureScope& scope, Time time) const;
  /// What keeps these ports' links from being sound at `time`, or else what last brought them down.
  Causes causes_of_condition(std::span<const PortId> ports, Time time) const;
  /// Up to `now`, with the faults that began by `end`, and all times counted from `start`.
  std::vector<Event> events(Time start, Time end, Time now) const;

 private:
  struct Outage {
    Time since = kBoot;  // in the workload's time; kNever while there is none
    Causes causes;       // of the last that there was
    bool has_failed = false;
  };

  Time relative(Time time) const { return time < start_ ? kBoot : time - start_; }
  Causes causes_at(PortId port, Time from, Time until) const;
  template <class Wanted>
  Causes causes_of_ports(Wanted wanted) const;
  bool is_on_dead_device(PortId port, Time time) const;
  void add(Event event);

  const Topology& topology_;
  const Parameters& parameters_;
  const FaultSchedule& schedule_;
  Time start_ = kNever;
  std::vector<Outage> outages_;  // by port
  std::vector<Event> events_;
};

}  // namespace nvlsim
