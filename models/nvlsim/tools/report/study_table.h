// The CSV of a sweep or a campaign, read back. Its columns may have been moved, and others added.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace nvlsim::report {

class StudyTable {
 public:
  static bool recognises(std::string_view text);
  /// Throws InputError.
  explicit StudyTable(std::string_view text);

  std::size_t rows() const { return rows_.size(); }
  bool has(std::string_view column) const { return position_of(column).has_value(); }
  /// In the order of the points' commands, so whatever that of the columns.
  const std::vector<std::string>& varied_keys() const { return varied_keys_; }
  /// The varied key whose value a search has found. Empty if there was none.
  const std::string& searched_key() const { return searched_key_; }

  /// Empty if there is no such column.
  std::string_view cell(std::size_t row, std::string_view column) const;
  /// None if the cell is empty. Throws InputError if it holds something else than a number.
  std::optional<double> measure(std::size_t row, std::string_view column) const;

 private:
  struct Row {
    std::int64_t line;
    std::vector<std::string> cells;
  };

  std::optional<std::size_t> position_of(std::string_view column) const;
  void find_keys(const std::vector<std::string>& head);
  void clear_unchecked(Row& row) const;

  std::map<std::string, std::size_t> positions_;  // of the columns, by their names in lower case
  std::vector<std::string> varied_keys_;
  std::string searched_key_;
  std::vector<Row> rows_;
};

}  // namespace nvlsim::report
