#include "nvlsim/base/topology/names.h"

#include <algorithm>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/number_list.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"

namespace nvlsim {
namespace {

constexpr int kMostNumbers = 4096;

}  // namespace

NumberedName::NumberedName(std::string_view text, const std::vector<std::string>& stems) {
  const std::string_view letters = letters_of(text);
  const std::string_view list = text.substr(letters.size());
  stem = stems[choose("name", letters, stems)];
  if (trim(list) == "*") return;
  std::optional<std::vector<int>> listed = numbers_in(list, kMostNumbers);
  if (!listed) throw InputError("found {0}; expected {1}3, {1}0-3,8 or {1}*", in_quotes(text), stem);
  numbers = std::move(*listed);
}

std::vector<int> NumberedName::among(const std::vector<int>& valid, std::string_view owner) const {
  if (valid.empty()) throw InputError("{} has no {}", owner, stem);
  for (const int number : numbers) {
    if (!std::ranges::binary_search(valid, number)) {
      throw InputError("{0} has no {1}{2}; expected {1}{3}", owner, stem, number, as_ranges(valid));
    }
  }
  return numbers.empty() ? valid : numbers;
}

std::string_view letters_of(std::string_view name) {
  return name.substr(0, name.find_first_of("0123456789*"));
}

std::optional<int> number_after(std::string_view stem, std::string_view name) {
  if (!name.starts_with(stem)) return std::nullopt;
  const std::optional<int> number = number_in<int>(name.substr(stem.size()));
  return number >= 0 ? number : std::nullopt;
}

}  // namespace nvlsim
