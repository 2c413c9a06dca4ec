#include "nvlsim/report/study_table.h"

#include <algorithm>

#include "nvlsim/core/input_error.h"
#include "nvlsim/core/text.h"
#include "nvlsim/core/units.h"
#include "nvlsim/study/csv.h"
#include "nvlsim/trace/csv_rows.h"

namespace nvlsim::report {
namespace {

/// The rows, if the first begins as a study's does. A spreadsheet may have saved them with another separator.
std::optional<CsvRows> study_rows(std::string_view text) {
  constexpr std::size_t kFirstCellBytes = 16;
  for (const char separator : {',', ';', '\t'}) {
    const std::vector<std::string> cells = CsvRows{text.substr(0, kFirstCellBytes), separator}.take_row();
    if (cells.size() > 1 && lower_case(cells[0]) == "point") return CsvRows{text, separator};
  }
  return std::nullopt;
}

void undo_spreadsheet(std::string& cell, char separator) {
  // This kept it from being taken for a formula.
  if (cell.starts_with('\'') && cell.find_first_of("=+-@") == 1) cell.erase(0, 1);
  if (separator != ',' && cell.find_first_not_of("0123456789,eE+-") == std::string::npos)
    std::ranges::replace(cell, ',', '.');
}

bool sets(std::string_view command, std::string_view key) {
  return contains(command, fmt::format(" {}=", key)) || contains(command, fmt::format(" --{} ", key));
}

}  // namespace

bool StudyTable::recognises(std::string_view text) { return study_rows(text).has_value(); }

StudyTable::StudyTable(std::string_view text) {
  CsvRows rows = study_rows(text).value();
  const std::vector<std::string> head = rows.take_row();
  for (std::size_t n = 0; n < head.size(); ++n) positions_.try_emplace(lower_case(head[n]), n);
  for (const char* column : {"seed", "status", "sim_time_us", "rerun"}) {
    if (!has(column)) throw InputError("line 1: the column '{}' is missing", column);
  }
  while (!rows.rest.empty()) {
    std::vector<std::string> cells = rows.take_row();
    if (std::ranges::count(cells, "") == std::ssize(cells)) continue;
    if (cells.size() != head.size() || rows.has_open_quote)
      throw InputError("line {}: found {} cells{}; expected {}, as in the first line", rows.line,
                       cells.size(), rows.has_open_quote ? " and an open quote" : "", head.size());
    for (std::string& cell : cells) undo_spreadsheet(cell, rows.separator);
    rows_.push_back({rows.line, std::move(cells)});
  }
  if (rows_.empty()) throw InputError("the study has no points");
  for (std::size_t n = 1; n < head.size(); ++n) {
    if (is_fixed_column(head[n]) || position_of(head[n]) != n) continue;
    // A study puts its keys before `seed`. One that was moved from there is still in the point's command.
    if (n < position_of("seed") || sets(cell(0, "rerun"), head[n])) varied_keys_.push_back(head[n]);
  }
}

std::string_view StudyTable::cell(std::size_t row, std::string_view column) const {
  const std::optional<std::size_t> position = position_of(column);
  return position ? rows_[row].cells[*position] : std::string_view();
}

std::optional<double> StudyTable::measure(std::size_t row, std::string_view column) const {
  const std::string_view text = cell(row, column);
  if (text.empty()) return std::nullopt;
  try {
    return parse_number(text);
  } catch (const InputError& error) {
    throw InputError("line {}: {}: {}", rows_[row].line, column, error.what());
  }
}

std::optional<std::size_t> StudyTable::position_of(std::string_view column) const {
  const auto found = positions_.find(lower_case(column));
  return found == positions_.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace nvlsim::report
