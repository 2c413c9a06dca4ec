#pragma once

#include <optional>
#include <string_view>

#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"

namespace nvlsim {

/// Reads a line from the left, passing over blanks. What does not match is left where it is.
class LineScanner {
 public:
  explicit LineScanner(std::string_view line) : rest_(trim(line)) {}

  std::string_view rest() const { return rest_; }

  /// Whatever its letter case.
  bool take(std::string_view word) {
    if (lower_case(rest_.substr(0, word.size())) != lower_case(word)) return false;
    rest_ = trim(rest_.substr(word.size()));
    return true;
  }

  /// From 0 up.
  std::optional<int> number() {
    if (rest_.starts_with('-')) return std::nullopt;
    const std::optional<int> number = take_number<int>(rest_);
    rest_ = trim(rest_);
    return number;
  }

  /// The next word.
  std::string_view word() {
    const std::string_view word = rest_.substr(0, rest_.find(' '));
    rest_ = trim(rest_.substr(word.size()));
    return word;
  }

  /// The number that follows the next `mark`.
  std::optional<int> number_after(std::string_view mark) { return up_to(mark) ? number() : std::nullopt; }

  /// All that comes before `mark`, which is taken too.
  std::optional<std::string_view> up_to(std::string_view mark) {
    const std::size_t found = rest_.find(mark);
    if (found == std::string_view::npos) return std::nullopt;
    const std::string_view before = trim(rest_.substr(0, found));
    rest_ = trim(rest_.substr(found + mark.size()));
    return before;
  }

 private:
  std::string_view rest_;
};

}  // namespace nvlsim
