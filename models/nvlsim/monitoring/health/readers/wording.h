// What a line is that no reader knows. A tool's output or an error may report a fault, so it is counted and
// rules out a verdict of healthy. A shell's prompt and a person's prose are passed over.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace nvlsim {

/// The runs of letters and digits in a text, in lower case. Each list is one string, with spaces in between.
class Wording {
 public:
  explicit Wording(std::string_view text);

  bool has(std::string_view list) const;
  /// Also inside a longer word, as in "knvlinkDiscover".
  bool has_part(std::string_view list) const;
  bool starts_with(std::string_view list) const;
  /// Whether it says that something went wrong.
  bool tells_of_trouble() const;

 private:
  std::string words_;  // with a space before and after each
};

/// A command as it was typed, with its prompt or without.
bool is_command(std::string_view line);

/// `line` still has its own blanks, which show a table's columns.
bool looks_like_output_or_error(std::string_view line);

/// Printable, and no longer than a finding can quote.
std::string excerpt(std::string_view text);

}  // namespace nvlsim
