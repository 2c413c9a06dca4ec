#include "nvlsim/tools/study/csv.h"

#include <algorithm>
#include <set>

#include "nvlsim/base/core/ids.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/tools/study/campaign.h"

namespace nvlsim {
namespace {

std::string csv_cell(std::string_view text) {
  std::string cell = printable(text);
  const bool is_negative_number =
      cell.size() > 1 && cell.front() == '-' && cell.find_first_not_of("0123456789.", 1) == std::string::npos;
  if (cell.find_first_of("=+-@") == 0 && !is_negative_number) cell.insert(0, "'");
  // Some spreadsheets part cells at a semicolon.
  if (cell.find_first_of(",;\"") == std::string::npos) return cell;
  std::string quoted = "\"";
  for (const char c : cell) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

std::string csv_of(std::initializer_list<std::vector<std::string>> groups) {
  std::vector<std::string> cells;
  for (const std::vector<std::string>& group : groups)
    std::ranges::transform(group, back_inserter(cells), csv_cell);
  return join(cells, ",") + '\n';
}

std::vector<std::string> columns_after_keys(bool of_search, bool of_campaign) {
  std::vector<std::string> columns{"seed", "status"};
  if (of_search) columns.insert(columns.end(), {"target_met", "searched_key"});
  if (of_campaign) columns.insert(columns.end(), {"outcome", "fault_kind", "fault_target"});
  columns.insert(columns.end(), {"reason", "fidelity_used"});
  std::ranges::copy(measure_names(), back_inserter(columns));
  columns.emplace_back("rerun");
  return columns;
}

}  // namespace

std::string csv_header(const Study& study) {
  return csv_of({{"point"},
                 study.varied_keys(),
                 columns_after_keys(study.search.has_value(), study.kind == StudyKind::Campaign)});
}

bool is_fixed_column(std::string_view name) {
  static const std::set<std::string> fixed = [] {
    std::set<std::string> columns{"point"};
    for (const std::string& column : columns_after_keys(true, true)) columns.insert(lower_case(column));
    return columns;
  }();
  return fixed.contains(lower_case(name));
}

std::string csv_line(const Study& study, const StudyRow& row) {
  const StudyPoint& point = row.point;
  const RunRecord& record = row.record;
  std::vector<std::string> own;
  if (study.search) own = {!record.ran() ? "" : row.target_met ? "true" : "false", study.search->key};
  if (study.kind == StudyKind::Campaign) {
    own = {record.ran() ? outcome_names()[index(outcome_of(record, study.slowed_above))] : "",
           join(point.fault_kinds, " "), join(point.fault_targets, " ")};
  }
  return csv_of({{std::to_string(row.number)},
                 point.varied,
                 {point.seed, point_status_names()[index(record.status)]},
                 own,
                 {record.reason, record.fidelity},
                 record.measures,
                 {shell_command(point.arguments)}});
}

}  // namespace nvlsim
