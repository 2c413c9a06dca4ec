#include "nvlsim/data/trace/csv_rows.h"

#include "nvlsim/base/core/text.h"

namespace nvlsim {
namespace {

/// A line end of any system counts as one line feed.
char take_character(std::string_view& text) {
  constexpr std::string_view kNoBreakSpace = "\xc2\xa0";
  const char taken = text.starts_with(kNoBreakSpace) ? ' ' : text.front();
  text.remove_prefix(text.starts_with("\r\n") || text.starts_with(kNoBreakSpace) ? 2 : 1);
  return taken == '\r' ? '\n' : taken;
}

}  // namespace

std::vector<std::string> CsvRows::take_row() {
  std::vector<std::string> cells(1);
  bool is_cell_blank = true;
  has_open_quote = false;
  for (++line; !rest.empty();) {
    const char c = take_character(rest);
    if (c == '"' && has_open_quote && rest.starts_with('"')) {
      cells.back() += take_character(rest);
    } else if (c == '"' && (has_open_quote || is_cell_blank)) {
      has_open_quote = !has_open_quote;
    } else if (has_open_quote || (c != '\n' && c != separator)) {
      cells.back() += c;
      is_cell_blank = is_cell_blank && (c == ' ' || c == '\t');
      if (c == '\n') ++line;
    } else if (c == separator) {
      cells.emplace_back();
      is_cell_blank = true;
    } else {
      break;
    }
  }
  for (std::string& cell : cells) cell = std::string(trim(cell));
  return cells;
}

std::string_view CsvRows::take_line() {
  const std::string_view taken = rest.substr(0, rest.find_first_of("\r\n"));
  rest.remove_prefix(taken.size());
  if (!rest.empty()) take_character(rest);
  ++line;
  return taken;
}

}  // namespace nvlsim
