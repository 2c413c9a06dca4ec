// Tables as spreadsheets save them and people type them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace nvlsim {

struct CsvRows {
  std::string_view rest;
  char separator = ',';
  std::int64_t line = 0;        // where the last row ended
  bool has_open_quote = false;  // the last row ran to the end of the text

  /// The cells, without the blanks around them. Only a quote that begins a cell encloses it: `5" cable` is
  /// text.
  std::vector<std::string> take_row();
  /// As it stands, without its line end.
  std::string_view take_line();
};

}  // namespace nvlsim
