// The grammar that places and wiring rules share: letters, then numbers.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace nvlsim {

/// "gpu3", "link0-3,8" or "port*".
struct NumberedName {
  std::string stem;          // in lower case
  std::vector<int> numbers;  // as typed; none for "*"

  /// Throws InputError unless `text` begins with one of `stems` and ends in numbers.
  NumberedName(std::string_view text, const std::vector<std::string>& stems);

  /// The numbers meant, among the `valid` ones, which ascend. Throws InputError, with `owner` ("this system",
  /// "gpu3") as its subject, for a number that is not among them.
  std::vector<int> among(const std::vector<int>& valid, std::string_view owner) const;
};

/// What comes before the numbers.
std::string_view letters_of(std::string_view name);

/// The 18 of "nv18" after "nv", for a name that a program wrote.
std::optional<int> number_after(std::string_view stem, std::string_view name);

}  // namespace nvlsim
