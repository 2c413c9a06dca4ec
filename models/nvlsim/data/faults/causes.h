// Which of the injected faults lie behind what the fabric did. This is the simulator's truth, for the event
// log: no part of the model acts on it.
#pragma once

#include <string>
#include <vector>

#include "nvlsim/data/faults/schedule.h"

namespace nvlsim {

/// Names, each once, in the order in which they were added.
class Causes {
 public:
  void add(const std::string& name);
  void add(const Causes& others);
  bool empty() const { return names_.empty(); }
  /// As Event::cause has them. A long list is cut short.
  std::string text() const;
  /// Whether such a text has the name, or has been cut short.
  static bool may_name(std::string_view text, std::string_view name);

 private:
  std::vector<std::string> names_;
};

/// For a link that has been in trouble from `from` until `until`; `from` is kBoot if it has never been up.
Causes causes_on_link(const FaultSchedule& schedule, PortId port, PortId peer, Time from, Time until);

/// The faults that have damaged bits on the way into `receiver` at some time from `from` until `until`.
Causes causes_of_errors(const FaultSchedule& schedule, PortId receiver, Time from, Time until);

/// The faults that may hinder the channel into `receiver` at `time`.
Causes causes_holding(const FaultSchedule& schedule, PortId receiver, Time time);

/// The faults that hold packets back at `time` though their links are up.
Causes causes_of_silence(const FaultSchedule& schedule, Time time);

/// The faults of one kind that last until `time`, or else those that were over by then.
Causes causes_of_kind(const FaultSchedule& schedule, FaultKind kind, Time time);

}  // namespace nvlsim
