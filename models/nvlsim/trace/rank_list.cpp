#include "nvlsim/trace/rank_list.h"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "nvlsim/core/input_error.h"
#include "nvlsim/core/text.h"
#include "nvlsim/trace/limits.h"

namespace nvlsim {
namespace {

constexpr std::string_view kDigits = "0123456789";

void skip_any_of(std::string_view& text, std::string_view skipped) {
  text.remove_prefix(std::min(text.find_first_not_of(skipped), text.size()));
}

std::optional<std::int64_t> take_number(std::string_view& text) {
  std::int64_t number = 0;
  const auto [rest, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc{} || text.starts_with('-')) return std::nullopt;
  text = {rest, text.end()};
  return number;
}

bool take_dash(std::string_view& text) {
  skip_any_of(text, " ");
  for (const std::string_view dash : {"-", "–"}) {
    if (!text.starts_with(dash)) continue;
    text.remove_prefix(dash.size());
    skip_any_of(text, " ");
    return true;
  }
  return false;
}

}  // namespace

int as_rank(std::int64_t number) {
  if (number < 0 || number >= kMostRanks) {
    throw InputError("found rank {}; expected 0 to {}", number, kMostRanks - 1);
  }
  return static_cast<int>(number);
}

int as_rank_count(std::int64_t number) {
  if (number < 1 || number > kMostRanks)
    throw InputError("found {} ranks; expected 1 to {}", number, kMostRanks);
  return static_cast<int>(number);
}

std::vector<int> parse_ranks(std::string_view text) {
  constexpr std::string_view kSeparators = " \t,;";
  std::vector<int> ranks;
  std::string_view rest = text;
  skip_any_of(rest, kSeparators);
  do {
    const auto first = take_number(rest);
    const auto last = take_dash(rest) ? take_number(rest) : first;
    if (!first || !last || *last < *first) {
      throw InputError("found {}; expected ranks such as 0-7 or 0 4", in_quotes(text));
    }
    const int end = as_rank(*last) + 1;
    for (int rank = as_rank(*first); rank < end; ++rank) ranks.push_back(rank);
    skip_any_of(rest, kSeparators);
  } while (!rest.empty() && std::ssize(ranks) <= kMostRanks);
  require_distinct(ranks);
  return ranks;
}

void require_distinct(std::vector<int> ranks) {
  std::ranges::sort(ranks);
  const auto twice = std::ranges::adjacent_find(ranks);
  if (twice != ranks.end()) throw InputError("rank {} is listed twice", *twice);
}

std::string ranks_text(std::vector<int> ranks) {
  constexpr std::size_t kMostRuns = 12;
  std::ranges::sort(ranks);
  std::vector<std::string> runs;
  for (auto first = ranks.begin(); first != ranks.end();) {
    if (runs.size() == kMostRuns) {
      runs.push_back(fmt::format("and {} more", ranks.end() - first));
      break;
    }
    auto last = first;
    while (std::next(last) != ranks.end() && *std::next(last) == *last + 1) ++last;
    runs.push_back(first == last ? std::to_string(*first) : fmt::format("{}-{}", *first, *last));
    first = std::next(last);
  }
  return fmt::format("rank{} {}", ranks.size() == 1 ? "" : "s", join(runs, ", "));
}

std::vector<int> rank_range(int count, int first, int stride) {
  std::vector<int> ranks(count);
  for (int i = 0; i < count; ++i) ranks[i] = first + i * stride;
  return ranks;
}

std::vector<int> grid_group(int rank, int count, int stride) {
  return rank_range(count, rank - rank / stride % count * stride, stride);
}

std::optional<int> position_of(int rank, const std::vector<int>& members) {
  if (rank < std::ssize(members) && members[rank] == rank) return rank;
  const auto found = std::ranges::find(members, rank);
  return found == members.end() ? std::nullopt : std::optional(static_cast<int>(found - members.begin()));
}

std::optional<int> rank_in_file_name(std::string_view path) {
  const std::string name = lower_case(path.substr(path.rfind('/') + 1));
  const auto number_at = [&](std::size_t start) {
    std::string_view digits = std::string_view(name).substr(start);
    skip_any_of(digits, "-_");
    const auto number = take_number(digits);
    return number && *number < kMostRanks ? std::optional(static_cast<int>(*number)) : std::nullopt;
  };
  if (const std::size_t word = name.rfind("rank"); word != std::string::npos && number_at(word + 4))
    return number_at(word + 4);
  const std::size_t last = name.find_last_of(kDigits);
  if (last == std::string::npos || (last + 1 < name.size() && name[last + 1] != '.')) return std::nullopt;
  const std::size_t start = name.find_last_not_of(kDigits, last) + 1;
  // The 50 of "resnet50.et" is no rank.
  if (start > 0 && std::isalpha(static_cast<unsigned char>(name[start - 1])) != 0) return std::nullopt;
  return number_at(start);
}

}  // namespace nvlsim
