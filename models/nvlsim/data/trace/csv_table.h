// A table with named columns, in any order and below any title, as people type it and spreadsheets save it.
#pragma once

#include <functional>
#include <optional>
#include <span>

#include "nvlsim/data/trace/csv_rows.h"

namespace nvlsim {

class CsvTable {
 public:
  /// One for each known column; empty where the table has none.
  using Cells = std::span<const std::string>;
  using Note = std::function<void(const std::string&)>;

  /// None unless a header has the first two of `columns`. Both arguments outlive the table.
  static std::optional<CsvTable> find(std::string_view text, const std::vector<std::string>& columns);

  /// Passes over comments and empty rows. Puts the line's number in front of any InputError.
  void for_each_row(const Note& note, const std::function<void(Cells)>& visit);
  /// Where the last row ended.
  std::int64_t line() const { return rows_.line; }
  /// Takes a decimal comma too, but not where the mark could as well separate thousands.
  std::string with_decimal_point(std::string cell) const;

 private:
  CsvTable(CsvRows rows, const std::vector<std::string>& columns) : rows_(rows), columns_(&columns) {}

  void read_header(const Note& note);
  std::size_t column_named(const std::string& heading, const Note& note) const;
  std::optional<std::vector<std::string>> take_cells();

  CsvRows rows_;
  const std::vector<std::string>* columns_;
  std::vector<std::optional<std::size_t>>
      places_;  // by heading; past the known columns for one of the user's own
};

}  // namespace nvlsim
