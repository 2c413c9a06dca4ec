// The user's own alerts. docs/monitoring.md describes their file.
#pragma once

#include <string>
#include <vector>

#include "nvlsim/monitoring/health/findings.h"

namespace nvlsim {

struct AlertRule {
  std::string name;
  std::vector<CounterSlot> slots;  // added up
  std::optional<Time> window;      // none for the counter's own value
  double threshold;

  /// None if the counter is not among them. Of a packed rate it is the highest, unpacked.
  std::optional<double> reading(const CounterValues& values) const;
  /// `figure` is a reading, or its rise in the window.
  HealthFinding alarm(PortName place, double figure) const;
};

/// Throws InputError.
std::vector<AlertRule> read_alert_rules(const std::string& path);

/// On one or two readings.
HealthFindings apply_rules(const Evidence& evidence, const std::vector<AlertRule>& rules);

}  // namespace nvlsim
