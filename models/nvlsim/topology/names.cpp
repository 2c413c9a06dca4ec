#include "nvlsim/topology/names.h"

#include <algorithm>
#include <charconv>

#include "nvlsim/core/input_error.h"
#include "nvlsim/core/text.h"

namespace nvlsim {
namespace {

constexpr int kMostNumbers = 4096;

/// -1 unless `text` is a number from 0 up.
int plain_number(std::string_view text) {
  text = trim(text);
  int number = -1;
  const auto [rest, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc{} && rest == text.end() ? number : -1;
}

}  // namespace

NumberedName::NumberedName(std::string_view text, const std::vector<std::string>& stems) {
  const std::size_t letters = std::min(text.find_first_of("0123456789*"), text.size());
  stem = stems[choose("name", text.substr(0, letters), stems)];
  if (trim(text.substr(letters)) == "*") return;
  for (const std::string_view range : split(text.substr(letters), ',')) {
    const std::size_t dash = range.find('-');
    const int first = plain_number(range.substr(0, dash));
    const int last = dash == std::string_view::npos ? first : plain_number(range.substr(dash + 1));
    if (first < 0 || last < first) {
      throw InputError("found {0}; expected {1}3, {1}0-3,8 or {1}*", in_quotes(text), stem);
    }
    if (last - first + std::ssize(numbers) >= kMostNumbers) {
      throw InputError("{} holds more than the limit of {} numbers", in_quotes(text), kMostNumbers);
    }
    for (int offset = 0; offset <= last - first; ++offset) numbers.push_back(first + offset);
  }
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

std::string as_ranges(const std::vector<int>& numbers) {
  std::vector<std::string> ranges;
  for (std::size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
    ranges.push_back(first == last ? std::to_string(numbers[first])
                                   : fmt::format("{}-{}", numbers[first], numbers[last]));
  }
  return join(ranges, ",");
}

}  // namespace nvlsim
