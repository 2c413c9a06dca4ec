// What the tools say in words, and the lines that nobody could read.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "nvlsim/monitoring/health/findings.h"

namespace nvlsim {
namespace {

constexpr std::array kReportRules{"fabric_state", "fabric_manager", "dcgm_health", "driver",
                                  "unknown_counter"};

MachineHealth health_of(Severity severity, HealthPolicy policy) {
  if (severity <= Severity::Note) return MachineHealth::Healthy;
  if (severity == Severity::Unclear) return MachineHealth::Unknown;
  return severity == Severity::Warning ? health_of_warning(policy) : MachineHealth::Faulty;
}

}  // namespace

void check_reports(const Snapshot& snapshot, HealthPolicy policy, HealthFindings& findings) {
  std::set<std::pair<std::optional<PortName>, std::string>> told;
  for (const StatusReport& report : snapshot.reports) {
    if (report.text.empty()) continue;
    const bool needs_address = !report.place && !report.bus_id.empty();
    const std::string text =
        needs_address ? fmt::format("the GPU at {}: {}", report.bus_id, report.text) : report.text;
    if (!told.emplace(report.place, text).second) continue;
    findings.push_back({health_of(report.severity, policy), kReportRules[index(report.source)],
                        report.place ? std::vector{*report.place} : std::vector<PortName>(), text,
                        report.source == ReportSource::DcgmHealth && report.severity > Severity::Note});
  }
  if (const std::int64_t count = snapshot.unread.count; count > 0) {
    findings.push_back({MachineHealth::Unknown,
                        "unread",
                        {},
                        fmt::format("{} like a tool's output or an error, and could not be read",
                                    count == 1 ? "1 line looks" : fmt::format("{} lines look", count))});
  }
}

}  // namespace nvlsim
