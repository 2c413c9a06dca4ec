#include "nvlsim/base/core/input_error.h"

#include <algorithm>
#include <numeric>
#include <optional>

#include "nvlsim/base/core/text.h"

namespace nvlsim {
namespace {

constexpr std::size_t kLongestSpelledOutList = 12;
constexpr std::size_t kLongestListWithoutGuess = 32;
constexpr std::size_t kShortestComparedName = 3;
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

/// Nothing if none is alike, as a wrong guess misleads.
std::optional<std::string> nearest(std::string_view found, const std::vector<std::string>& valid) {
  const std::string typed = canonical(found.substr(0, kLongestComparedName));
  if (typed.size() < kShortestComparedName) return std::nullopt;
  const std::size_t most_slips = std::max<std::size_t>(2, typed.size() / 3);
  // People shorten names more often than they misspell them, so a name that holds what was typed comes first.
  const auto remoteness = [&](const std::string& name) {
    return std::pair(!contains(canonical(name), typed), edit_distance(typed, canonical(name)));
  };
  std::vector<std::string> alike = valid;
  std::erase_if(alike, [&](const std::string& name) {
    const auto [lacks_typed, slips] = remoteness(name);
    const bool is_in_typed = name.size() >= kShortestComparedName && contains(typed, canonical(name));
    return lacks_typed && slips > most_slips && !is_in_typed;
  });
  if (alike.empty()) return std::nullopt;
  return std::ranges::min(alike, {}, remoteness);
}

}  // namespace

InputError unknown_name(std::string_view what, std::string_view found,
                        const std::vector<std::string>& valid) {
  const std::optional<std::string> guess = nearest(found, valid);
  std::string help = guess ? fmt::format("; did you mean '{}'?", *guess) : "";
  if (!valid.empty() && valid.size() <= (guess ? kLongestSpelledOutList : kLongestListWithoutGuess))
    help += fmt::format(" (one of: {})", join(valid, ", "));
  return InputError("unknown {} {}{}", what, in_quotes(found), help);
}

std::size_t choose(std::string_view what, std::string_view found, const std::vector<std::string>& valid) {
  const auto match = std::ranges::find(valid, canonical(found), canonical);
  if (match == valid.end()) throw unknown_name(what, found, valid);
  return match - valid.begin();
}

}  // namespace nvlsim
