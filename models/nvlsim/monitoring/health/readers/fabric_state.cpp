#include "nvlsim/monitoring/health/readers/fabric_state.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "nvlsim/base/core/text.h"
#include "nvlsim/monitoring/health/readers/draft.h"

namespace nvlsim {
namespace {

struct FabricValue {
  std::string_view key;
  std::string_view value;  // empty for any that the rows above leave
  Severity severity;
};

constexpr auto kFabricValues = std::to_array<FabricValue>({
    {"State", "Completed", Severity::Note},
    {"State", "In Progress", Severity::Warning},
    {"State", "Not Started", Severity::Failure},
    {"Status", "Success", Severity::Good},
    {"Status", "", Severity::Failure},
    {"CliqueId", "", Severity::Note},
    {"ClusterUUID", "", Severity::Note},
    {"Summary", "Healthy", Severity::Good},
    {"Summary", "Limited Capacity", Severity::Warning},
    {"Summary", "Unhealthy", Severity::Failure},
    {"Bandwidth", "Full", Severity::Note},
    {"Bandwidth", "Degraded", Severity::Failure},
    {"Route Recovery in progress", "False", Severity::Note},
    {"Route Recovery in progress", "True", Severity::Failure},
    {"Route Unhealthy", "False", Severity::Note},
    {"Route Unhealthy", "True", Severity::Failure},
    {"Access Timeout Recovery", "False", Severity::Note},
    {"Access Timeout Recovery", "True", Severity::Failure},
    {"Incorrect Configuration", "None", Severity::Note},
    {"Incorrect Configuration", "", Severity::Failure},
    {"Partition Assigned", "True", Severity::Note},
    {"Partition Assigned", "False", Severity::Warning},
});

const FabricValue* fabric_value(std::string_view key, std::string_view value) {
  const std::string wanted = canonical(key);
  const auto* found = std::ranges::find_if(kFabricValues, [&](const FabricValue& row) {
    return canonical(row.key) == wanted &&
           (row.value.empty() || says_no_value(value) || canonical(row.value) == canonical(value));
  });
  return found != kFabricValues.end() ? found : nullptr;
}

/// `words` spell out a field's codes from 1 up; 0 stands for "not supported".
void add_coded(std::string_view key, Count code, std::initializer_list<std::string_view> words,
               std::vector<StatusReport>& reports) {
  if (code == 0) return;
  const std::string value =
      code <= words.size() ? std::string(words.begin()[code - 1]) : fmt::format("code {}", code);
  const StatusReport unknown{ReportSource::FabricState, Severity::Unclear,
                             fmt::format("the fabric's {} is {}, which nvlsim does not know", key, value)};
  reports.push_back(fabric_report(key, value).value_or(unknown));
}

}  // namespace

std::optional<StatusReport> fabric_report(std::string_view key, std::string_view value) {
  const FabricValue* row = fabric_value(key, value);
  if (row == nullptr) return std::nullopt;
  const Severity severity = says_no_value(value) ? Severity::Note : row->severity;
  return StatusReport{
      ReportSource::FabricState, severity,
      severity > Severity::Note ? fmt::format("the fabric's {} is {}", row->key, in_quotes(value)) : ""};
}

bool is_surely_of_fabric(std::string_view key, std::string_view value) {
  const FabricValue* row = fabric_value(key, value);
  if (row == nullptr) return false;
  const bool is_common_key = row->key == "State" || row->key == "Summary" || row->key == "Bandwidth";
  return row->key != "Status" && (!is_common_key || !says_no_value(value));
}

std::vector<StatusReport> fabric_manager_status_reports(Count status) {
  constexpr Count kSuccess = 3;
  constexpr Count kFailure = 4;
  if (status == kSuccess || status == kFailure)
    return {*fabric_report("Status", status == kSuccess ? "Success" : "Failed")};
  std::vector<StatusReport> reports;
  add_coded("State", status, {"Not Started", "In Progress"}, reports);
  return reports;
}

std::vector<StatusReport> fabric_manager_error_reports(Count error) {
  if (error == 0) return {};
  return {*fabric_report("Status", fmt::format("error {}", error))};
}

std::vector<StatusReport> fabric_health_mask_reports(Count mask) {
  std::vector<StatusReport> reports;
  add_coded("Bandwidth", mask & 3, {"Degraded", "Full"}, reports);
  add_coded("Route Recovery in progress", mask >> 2 & 3, {"True", "False"}, reports);
  add_coded("Route Unhealthy", mask >> 4 & 3, {"True", "False"}, reports);
  add_coded("Access Timeout Recovery", mask >> 6 & 3, {"True", "False"}, reports);
  add_coded("Incorrect Configuration", mask >> 8 & 0xF, {"None"}, reports);
  add_coded("Partition Assigned", mask >> 12 & 3, {"True", "False"}, reports);
  return reports;
}

std::vector<StatusReport> fabric_health_summary_reports(Count summary) {
  std::vector<StatusReport> reports;
  add_coded("Summary", summary, {"Healthy", "Unhealthy", "Limited Capacity"}, reports);
  return reports;
}

StatusReport recovery_action_report(std::string_view action) {
  return {
      ReportSource::Driver, Severity::Unclear,
      fmt::format("the driver asks for the recovery action {}; the kernel log says why", in_quotes(action))};
}

}  // namespace nvlsim
