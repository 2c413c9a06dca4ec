// How a monitor's alarms compare with the faults that a run was given.
#pragma once

#include <set>
#include <vector>

#include "nvlsim/monitoring/health/findings.h"

namespace nvlsim {

/// Harmless is a fault that raised no alarm, and cost no error, link or job.
enum class Detection : std::uint8_t { Caught, Missed, FalseAlarm, Harmless };
const std::vector<std::string>& detection_names();

struct TruthCheck {
  Detection detection;
  std::string subject;          // the fault, or the place and rule of a false alarm
  Time at;                      // when the fault struck, or the alarm was raised
  std::optional<Time> delay;    // until the reading that caught it
  std::optional<Time> warning;  // from then until it killed a link or the job
};

class Scorecard {
 public:
  /// For the faults that had begun by the reading `last`.
  Scorecard(const Host& host, std::size_t last);

  /// Whether a fault is on the link, at some time.
  bool has_fault(PortName port) const;
  /// Each alarm, as often as it is raised, in any order.
  void add(const HealthFinding& alarm, Time now);

  std::vector<TruthCheck> truth() const;
  AlertScore score(std::string rule) const;

 private:
  struct InjectedFault {
    std::string name;
    Time at;
    std::set<PortName> places;  // both ends of its links, and their devices
    bool has_cost = false;
    std::optional<Time> fatal_at;
    std::optional<Time> caught;
  };

  std::vector<InjectedFault> faults_;
  std::map<std::string, Time> false_alarms_;  // by subject
};

}  // namespace nvlsim
