#include "nvlsim/data/trace/csv_table.h"

#include <algorithm>
#include <array>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/text.h"

namespace nvlsim {
namespace {

/// A formula that failed in the first column must not take its row away.
bool is_comment(std::string_view text) {
  constexpr std::array kFailures{"#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"};
  return text.starts_with('#') &&
         std::ranges::none_of(kFailures, [&](const char* mark) { return text.starts_with(mark); });
}

}  // namespace

std::optional<CsvTable> CsvTable::find(std::string_view text, const std::vector<std::string>& columns) {
  constexpr int kMostTitleLines = 100;
  constexpr std::size_t kLongestHeader = 4096;
  for (CsvRows table{text}; table.line < kMostTitleLines && !table.rest.empty(); table.take_line()) {
    const std::string candidate = lower_case(CsvRows{table.rest.substr(0, kLongestHeader)}.take_line());
    for (const char separator : {',', ';', '\t', '|'}) {
      const std::vector<std::string> cells = CsvRows{candidate, separator}.take_row();
      if (std::ranges::count(cells, columns[0]) > 0 && std::ranges::count(cells, columns[1]) > 0)
        return CsvTable({table.rest, separator, table.line}, columns);
    }
  }
  return std::nullopt;
}

void CsvTable::for_each_row(const Note& note, const std::function<void(Cells)>& visit) {
  try {
    read_header(note);
    while (!rows_.rest.empty()) {
      if (const std::optional<std::vector<std::string>> cells = take_cells()) visit(*cells);
    }
  } catch (const InputError& error) {
    throw InputError("line {}: {}", rows_.line, error.what());
  }
}

std::string CsvTable::with_decimal_point(std::string cell) const {
  const std::size_t mark = cell.find_first_of(rows_.separator == ';' ? ",." : ",");
  if (mark == std::string::npos || cell.find_first_of(",.", mark + 1) != std::string::npos) return cell;
  const std::size_t decimals =
      std::min(cell.find_first_not_of("0123456789", mark + 1), cell.size()) - mark - 1;
  if (decimals == 3 && mark <= 3 && !cell.starts_with('0')) {
    throw InputError(
        "found {}, in which '{}' could mark thousands or decimals; write it without, or with a fourth "
        "decimal",
        in_quotes(cell), cell[mark]);
  }
  cell[mark] = '.';
  return cell;
}

void CsvTable::read_header(const Note& note) {
  for (const std::string& heading : rows_.take_row()) {
    const auto column = heading.empty() ? std::nullopt : std::optional(column_named(heading, note));
    if (column && *column < columns_->size() && std::ranges::count(places_, column) > 0)
      throw InputError("column {} comes twice", in_quotes(heading));
    places_.push_back(column);
  }
}

/// People add columns of their own, but a heading that is nearly one of ours is a slip that would change the
/// result.
std::size_t CsvTable::column_named(const std::string& heading, const Note& note) const {
  const std::string typed = lower_case(heading);
  const auto is_near = [&](const std::string& name) {
    return typed.substr(0, 4) == name.substr(0, 4) || std::ranges::is_permutation(typed, name);
  };
  if (std::ranges::any_of(*columns_, is_near)) return choose("column", heading, *columns_);
  if (typed != "comment")
    note(fmt::format("the column {} is not known and was passed over", in_quotes(heading)));
  return columns_->size();
}

std::optional<std::vector<std::string>> CsvTable::take_cells() {
  if (is_comment(rows_.rest)) {
    rows_.take_line();  // not as cells, in which a quote could open
    return std::nullopt;
  }
  const std::int64_t first_line = rows_.line + 1;
  std::vector<std::string> found = rows_.take_row();
  if (rows_.has_open_quote) throw InputError("the quote that opens on line {} never closes", first_line);
  if (std::ranges::all_of(found, &std::string::empty) || is_comment(found.front())) return std::nullopt;
  std::vector<std::string> cells(columns_->size() + 1);
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (const std::optional<std::size_t> place = i < places_.size() ? places_[i] : std::nullopt) {
      cells[*place] = std::move(found[i]);
    } else if (!found[i].empty()) {
      throw InputError("found {} in column {}, which has no heading", in_quotes(found[i]), i + 1);
    }
  }
  return cells;
}

}  // namespace nvlsim
