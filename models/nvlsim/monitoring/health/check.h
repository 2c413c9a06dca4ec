// The verdict on a machine, and for a result how it compares with what was done to the machine.
#pragma once

#include "nvlsim/monitoring/health/alert_rules.h"
#include "nvlsim/monitoring/health/scorecard.h"

namespace nvlsim {

struct HostVerdict {
  std::string host;
  MachineHealth verdict;
  std::int64_t alarms;
};

struct HealthReport {
  MachineHealth verdict;
  HealthPolicy policy;
  std::vector<std::string> shown;  // the kinds of evidence that the verdict rests on
  std::vector<std::string> not_shown;
  HealthFindings findings;  // the worst first
  UnreadLines unread;
  std::vector<std::string> hosts;    // where the text holds several
  std::vector<HostVerdict> ranking;  // those that are not healthy, the worst first
  std::optional<std::vector<TruthCheck>> truth;
  std::vector<AlertScore> scores;  // by rule

  /// Sorts the findings, and takes the verdict from them.
  void conclude();
};

HealthReport check_health(const Evidence& evidence, HealthPolicy policy);
HealthReport check_rules(const Evidence& evidence, const std::vector<AlertRule>& rules);

/// Of hosts that were each judged alone. The worst gives the verdict.
HealthReport merge_reports(std::vector<std::pair<std::string, HealthReport>> hosts);

/// As a monitor would that looks at every reading up to `last`, and set against the injected faults.
HealthReport check_health(const Host& host, std::size_t last, HealthPolicy policy);
HealthReport check_rules(const Host& host, std::size_t last, const std::vector<AlertRule>& rules);

std::string summarize(const HealthReport& report);

}  // namespace nvlsim
