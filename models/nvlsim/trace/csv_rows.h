#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "nvlsim/core/text.h"

namespace nvlsim {

/// Walks the rows of a table whose cells may be quoted.
struct CsvRows {
  std::string_view rest;
  char separator = ',';
  std::int64_t line = 0;  // where the last row ended

  std::vector<std::string> take_row() {
    std::vector<std::string> cells(1);
    bool is_quoted = false;
    for (++line; !rest.empty();) {
      const char c = rest.front();
      rest.remove_prefix(rest.starts_with("\r\n") ? 2 : 1);
      const bool ends_line = c == '\n' || c == '\r';
      if (c == '"' && is_quoted && rest.starts_with('"')) {
        cells.back() += c;
        rest.remove_prefix(1);
      } else if (c == '"') {
        is_quoted = !is_quoted;
      } else if (is_quoted || (!ends_line && c != separator)) {
        cells.back() += c;
        line += ends_line ? 1 : 0;
      } else if (ends_line) {
        break;
      } else {
        cells.emplace_back();
      }
    }
    for (std::string& cell : cells) cell = tidy(cell);
    has_open_quote = is_quoted;
    return cells;
  }

  bool has_open_quote = false;

 private:
  static std::string tidy(std::string cell) {
    constexpr std::string_view kNoBreakSpace = "\xc2\xa0";
    for (std::size_t at = 0; (at = cell.find(kNoBreakSpace, at)) != std::string::npos;)
      cell.replace(at, 2, "  ");
    return std::string(trim(cell));
  }
};

}  // namespace nvlsim
