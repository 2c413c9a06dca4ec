// The policies that have decided what became of a run, so that the result can name each with its alternative.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "nvlsim/data/scenario/system.h"

namespace nvlsim {

enum class Decision : std::uint8_t {
  StartedWithout,
  LeftOut,
  NotStarted,
  Slowed,
  Narrowed,
  NotNarrowed,
  GivenUpOnAlarm,
  GivenUpOverBudget,
  Aborted,
  Restarted,
  Rerouted,
  Restored,
  LeftDown,
};

class PolicyLog {
 public:
  explicit PolicyLog(const System& system) : system_(system) {}

  /// In the order of their times. The first of each kind stands for the others.
  void add(Decision decision, PortId port, Time now) { first_.try_emplace(decision, Case{port, now}); }
  /// On what was decided by `end`.
  std::vector<std::string> notes(Time end) const;

 private:
  struct Case {
    PortId port;
    Time time;
  };

  const System& system_;
  std::map<Decision, Case> first_;
};

}  // namespace nvlsim
