#include "nvlsim/tools/report/study_table.h"

#include <algorithm>
#include <array>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"
#include "nvlsim/data/trace/csv_rows.h"
#include "nvlsim/tools/study/csv.h"

namespace nvlsim::report {
namespace {

constexpr std::array kNeededColumns{"seed", "status", "sim_time_us", "rerun"};

bool is_study_head(const std::vector<std::string>& cells) {
  const auto has = [&](std::string_view column) { return std::ranges::count(cells, column, lower_case) > 0; };
  return cells.size() > 1 && (has("point") || std::ranges::count_if(kNeededColumns, has) > 1);
}

/// From the head on. A spreadsheet may have saved them with another separator, and below a title.
std::optional<CsvRows> study_rows(std::string_view text) {
  constexpr std::size_t kLongestHeadBytes = 1 << 16;
  constexpr int kMostTitleRows = 20;
  for (const char separator : {',', ';', '\t'}) {
    const std::string_view start = text.substr(0, kLongestHeadBytes);
    for (CsvRows rows{start, separator}; !rows.rest.empty() && rows.line <= kMostTitleRows;) {
      const CsvRows from_here{text.substr(start.size() - rows.rest.size()), separator, rows.line};
      if (is_study_head(rows.take_row())) return from_here;
    }
  }
  return std::nullopt;
}

void undo_spreadsheet(std::string& cell, char separator) {
  // This kept it from being taken for a formula.
  if (cell.starts_with('\'') && cell.find_first_of("=+-@") == 1) cell.erase(0, 1);
  if (separator != ',' && cell.find_first_not_of("0123456789,eE+-") == std::string::npos)
    std::ranges::replace(cell, ',', '.');
}

/// The keys of a study that a point's command shows, in lower case and in order.
std::vector<std::string> keys_in(std::string_view command) {
  std::vector<std::string> keys{"command"};
  std::string_view option;
  for (const std::string_view word : words_of(command, " '")) {
    if (word.starts_with('-')) {
      option = word.substr(word.starts_with("--") ? 2 : 1);
      keys.push_back(lower_case(option));
    } else if (option == "set" || option == "fault") {
      keys.push_back((option == "fault" ? "fault." : "") + lower_case(word.substr(0, word.find('='))));
    }
  }
  return keys;
}

}  // namespace

bool StudyTable::recognises(std::string_view text) { return study_rows(text).has_value(); }

StudyTable::StudyTable(std::string_view text) {
  CsvRows rows = study_rows(text).value();
  const std::vector<std::string> head = rows.take_row();
  for (std::size_t n = 0; n < head.size(); ++n) positions_.try_emplace(lower_case(head[n]), n);
  for (const char* column : kNeededColumns) {
    if (!has(column)) throw InputError("line {}: the column '{}' is missing", rows.line, column);
  }
  while (!rows.rest.empty()) {
    std::vector<std::string> cells = rows.take_row();
    if (std::ranges::count(cells, "") == std::ssize(cells)) continue;
    if (cells.size() != head.size() || rows.has_open_quote)
      throw InputError("line {}: found {} cells{}; expected {}, as in the head", rows.line, cells.size(),
                       rows.has_open_quote ? " and an open quote" : "", head.size());
    for (std::string& cell : cells) undo_spreadsheet(cell, rows.separator);
    rows_.push_back({rows.line, std::move(cells)});
    clear_unchecked(rows_.back());
    std::string& status = rows_.back().cells[positions_.at("status")];
    status = with_context(fmt::format("line {}", rows.line), [&] {
      return point_status_names()[choose("status", status, point_status_names())];
    });
  }
  if (rows_.empty()) throw InputError("the study has no points");
  find_keys(head);
}

/// Older tables have 0 where the flow level has checked nothing.
void StudyTable::clear_unchecked(Row& row) const {
  const std::optional<std::size_t> level = position_of("fidelity_used");
  if (!level || row.cells[*level] != "flow") return;
  for (const char* column : {"lost", "duplicated", "reordered", "corrupted"}) {
    if (const std::optional<std::size_t> position = position_of(column)) row.cells[*position].clear();
  }
}

void StudyTable::find_keys(const std::vector<std::string>& head) {
  std::map<std::string, std::size_t> unplaced = positions_;
  std::erase_if(unplaced,
                [](const auto& column) { return column.first.empty() || is_fixed_column(column.first); });
  for (std::size_t row = 0; row < rows() && !unplaced.empty(); ++row) {
    for (const std::string& key : keys_in(cell(row, "rerun"))) {
      if (const auto column = unplaced.extract(key)) varied_keys_.push_back(head[column.mapped()]);
    }
  }
  // A study puts its keys between these two, also one that has left no mark on any command.
  const std::size_t seed = position_of("seed").value();
  const bool is_as_written = position_of("point") == 0 && position_of("status") == seed + 1;
  for (std::size_t n = 1; is_as_written && n < seed; ++n) {
    if (unplaced.erase(lower_case(head[n])) > 0) varied_keys_.push_back(head[n]);
  }
  if (!has("target_met") || varied_keys_.empty()) return;
  // Older tables do not name it, but have it last.
  const std::string named = lower_case(has("searched_key") ? cell(0, "searched_key")
                                       : is_as_written     ? head[seed - 1]
                                                           : "");
  const auto searched = std::ranges::find(varied_keys_, named, lower_case);
  searched_key_ = searched != varied_keys_.end() ? *searched : varied_keys_.back();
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
