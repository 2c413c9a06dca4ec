#include "nvlsim/study/row.h"

#include <algorithm>

#include "nvlsim/core/ids.h"
#include "nvlsim/core/text.h"
#include "nvlsim/study/campaign.h"

namespace nvlsim {
namespace {

/// Bisects, taking it that every value after one that meets the target meets it too.
class Bisection {
 public:
  Bisection(const Study& study, std::int64_t number, const RecordSource& source)
      : study_(study), search_(*study.search), number_(number), source_(source) {}

  StudyRow run() const {
    std::int64_t missed = -1;
    std::int64_t met = search_.values.size() - 1;
    StudyRow best = row_at(met);
    if (best.record.status != PointStatus::Completed) return without_value(best);
    const double bound = search_.bound * (search_.relative ? *best.record.measure(search_.measure) : 1);
    if (!meets(best.record, bound)) return without_value(best);
    while (met - missed > 1) {
      const std::int64_t middle = missed + (met - missed) / 2;
      const StudyRow row = row_at(middle);
      if (!row.record.ran()) return without_value(row);
      const bool good = meets(row.record, bound);
      (good ? met : missed) = middle;
      if (good) best = row;
    }
    best.target_met = true;
    return best;
  }

 private:
  StudyRow row_at(std::int64_t position) const {
    Coordinates coordinates = coordinates_of(study_, number_);
    coordinates.searched = position;
    StudyRow row{number_, point_at(study_, coordinates)};
    row.record = source_(row.point.arguments);
    if (row.record.status == PointStatus::Completed && !row.record.measure(search_.measure)) {
      row.record = {.status = PointStatus::Refused,
                    .reason = fmt::format("this run gives no {} to search by", search_.measure)};
    }
    return row;
  }

  bool meets(const RunRecord& record, double bound) const {
    if (record.status != PointStatus::Completed) return false;
    const double measured = *record.measure(search_.measure);
    return search_.at_least ? measured >= bound : measured <= bound;
  }

  static StudyRow without_value(StudyRow row) {
    row.point.varied.back().clear();
    return row;
  }

  const Study& study_;
  const Search& search_;
  std::int64_t number_;
  const RecordSource& source_;
};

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

}  // namespace

StudyRow make_row(const Study& study, std::int64_t number, const RecordSource& source) {
  if (study.search) return Bisection(study, number, source).run();
  StudyRow row{number, point_at(study, coordinates_of(study, number))};
  row.record = source(row.point.arguments);
  return row;
}

std::string csv_header(const Study& study) {
  std::vector<std::string> own;
  if (study.search) own = {"target_met"};
  if (study.kind == StudyKind::Campaign) own = {"outcome", "fault_kind", "fault_target"};
  return csv_of({{"point"},
                 study.varied_keys(),
                 {std::string("seed"), "status"},
                 own,
                 {std::string("reason"), "fidelity_used"},
                 measure_names(),
                 {"rerun"}});
}

std::string csv_line(const Study& study, const StudyRow& row) {
  const StudyPoint& point = row.point;
  const RunRecord& record = row.record;
  std::vector<std::string> own;
  if (study.search) own = {!record.ran() ? "" : row.target_met ? "true" : "false"};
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
