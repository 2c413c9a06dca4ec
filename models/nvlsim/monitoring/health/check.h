// The verdict on a machine, and for a result how it compares with what was done to the machine.
#pragma once

#include "nvlsim/monitoring/health/findings.h"

namespace nvlsim {

enum class Detection : std::uint8_t { Caught, Missed, FalseAlarm };
const std::vector<std::string>& detection_names();

struct TruthCheck {
  Detection detection;
  std::string subject;        // the fault, or the place and rule of a false alarm
  Time at;                    // when the fault struck, or the alarm was raised
  std::optional<Time> delay;  // until the reading that caught it
};

struct HealthReport {
  MachineHealth verdict;
  HealthPolicy policy;
  std::vector<std::string> shown;  // the kinds of evidence that the verdict rests on
  std::vector<std::string> not_shown;
  HealthFindings findings;  // the worst first
  UnreadLines unread;
  std::vector<std::string> hosts;  // where the text holds several
  std::optional<std::vector<TruthCheck>> truth;

  /// Sorts the findings, and takes the verdict from them.
  void conclude();
};

HealthReport check_health(const Evidence& evidence, HealthPolicy policy);

/// Each host is judged alone, and the worst gives the verdict. A single host's name is empty.
HealthReport check_health(const std::map<std::string, Evidence>& hosts, HealthPolicy policy);

/// As a monitor would that looks at every reading up to `last`, and set against the injected faults.
HealthReport check_health(const Host& host, std::size_t last, HealthPolicy policy);

std::string summarize(const HealthReport& report);

}  // namespace nvlsim
