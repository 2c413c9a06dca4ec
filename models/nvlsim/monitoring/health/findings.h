// Judging a machine by its counters.
#pragma once

#include <string>
#include <vector>

#include "nvlsim/monitoring/health/evidence.h"

namespace nvlsim {

/// From best to worst. A finding that is Healthy only explains something.
enum class MachineHealth : std::uint8_t { Healthy, Unknown, Suspect, Faulty };
const std::vector<std::string>& health_names();

enum class HealthPolicy : std::uint8_t {
  Dcgm,          // its rules on how the counters change
  DcgmLifetime,  // and the one of DCGM 4.5.3, against any error since power-on
  Strict,        // any error at all, on a switch too
  Rules,         // the user's own, in place of all others
};
const std::vector<std::string>& health_policy_names();

/// For what DCGM only warns of.
constexpr MachineHealth health_of_warning(HealthPolicy policy) {
  return policy == HealthPolicy::Strict ? MachineHealth::Faulty : MachineHealth::Suspect;
}

struct HealthFinding {
  MachineHealth health;
  std::string rule;
  std::vector<PortName> places;  // links of one device, or whole devices; none for the whole machine
  std::string text;
  bool is_dcgm_incident = false;   // DCGM's health check would report it too
  std::optional<Time> first_seen;  // in a result
  std::string host;                // where the text holds several

  bool is_alarm() const { return health >= MachineHealth::Suspect; }
  /// With the host and the places in front.
  std::string placed_text() const;
};
using HealthFindings = std::vector<HealthFinding>;

/// "gpu3.link0-2,7"
std::string places_text(const std::vector<PortName>& places);

/// The parts of check_health(), each in a file *_rules.cpp.
void check_links(const Evidence& evidence, HealthPolicy policy, HealthFindings& findings);
void check_matrix(const Evidence& evidence, HealthFindings& findings);
void check_throughput(const Evidence& evidence, HealthFindings& findings);
void check_error_counters(const Evidence& evidence, HealthPolicy policy, HealthFindings& findings);
void check_kernel_log(const Snapshot& snapshot, HealthPolicy policy, HealthFindings& findings);
void check_reports(const Snapshot& snapshot, HealthPolicy policy, HealthFindings& findings);

/// Below this share of its rate, a link has lost lanes or speed. Some drivers leave the coding out of it.
constexpr double kLeastRateShare = 0.9;

}  // namespace nvlsim
