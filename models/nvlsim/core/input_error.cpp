#include "nvlsim/core/input_error.h"

#include <algorithm>
#include <numeric>

#include "nvlsim/core/text.h"

namespace nvlsim {
namespace {

constexpr std::size_t kLongestSpelledOutList = 12;
constexpr std::size_t kLongestComparedName = 64;

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i <= to.size(); ++i) {
      const std::size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

const std::string& nearest(std::string_view found, const std::vector<std::string>& valid) {
  const std::string typed = canonical(found.substr(0, kLongestComparedName));
  // People shorten names more often than they misspell them, so a name that holds what was typed comes first.
  return *std::ranges::min_element(valid, {}, [&](const std::string& name) {
    const std::string candidate = canonical(name);
    return std::pair(!contains(candidate, typed), edit_distance(typed, candidate));
  });
}

}  // namespace

InputError unknown_name(std::string_view what, std::string_view found,
                        const std::vector<std::string>& valid) {
  if (valid.empty()) return InputError("unknown {} {}", what, in_quotes(found));
  const std::string choices =
      valid.size() <= kLongestSpelledOutList ? fmt::format(" (one of: {})", join(valid, ", ")) : "";
  return InputError("unknown {} {}; did you mean '{}'?{}", what, in_quotes(found), nearest(found, valid),
                    choices);
}

std::size_t choose(std::string_view what, std::string_view found, const std::vector<std::string>& valid) {
  const auto match = std::ranges::find(valid, canonical(found), canonical);
  if (match == valid.end()) throw unknown_name(what, found, valid);
  return match - valid.begin();
}

}  // namespace nvlsim
