#include "nvlsim/base/core/number_list.h"

#include <numeric>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"

namespace nvlsim {
namespace {

/// Word processors turn a hyphen between numbers into a longer dash.
bool take_dash(std::string_view& text) {
  text = trim(text);
  for (const std::string_view dash : {"-", "–"}) {
    if (!text.starts_with(dash)) continue;
    text = trim(text.substr(dash.size()));
    return true;
  }
  return false;
}

}  // namespace

std::vector<int> first_numbers(int count) {
  std::vector<int> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

std::optional<std::vector<int>> numbers_in(std::string_view text, int most) {
  std::vector<int> numbers;
  for (std::string_view rest : words_of(text, ",;")) {
    for (rest = trim(rest); !rest.empty(); rest = trim(rest)) {
      const std::optional<int> first = take_number<int>(rest);
      const std::optional<int> last = take_dash(rest) ? take_number<int>(rest) : first;
      if (!first || !last || *first < 0 || *last < *first) return std::nullopt;
      if (std::ssize(numbers) + *last - *first >= most)
        throw InputError("{} holds more than the limit of {} numbers", in_quotes(text), most);
      for (int offset = 0; offset <= *last - *first; ++offset) numbers.push_back(*first + offset);
    }
  }
  if (numbers.empty()) return std::nullopt;
  return numbers;
}

std::string as_ranges(const std::vector<int>& numbers, std::string_view separator, std::size_t most_ranges) {
  std::vector<std::string> ranges;
  std::size_t first = 0;
  for (std::size_t last = 0; first < numbers.size() && ranges.size() < most_ranges; first = ++last) {
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
    ranges.push_back(first == last ? std::to_string(numbers[first])
                                   : fmt::format("{}-{}", numbers[first], numbers[last]));
  }
  if (first < numbers.size()) ranges.push_back(fmt::format("and {} more", numbers.size() - first));
  return join(ranges, separator);
}

}  // namespace nvlsim
