#include "nvlsim/data/trace/rank_list.h"

#include <algorithm>
#include <cctype>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/number_list.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"
#include "nvlsim/data/trace/limits.h"

namespace nvlsim {
namespace {

constexpr std::string_view kDigits = "0123456789";

std::optional<int> rank_at_front(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of("-_"), text.size()));
  const std::optional<int> number = take_number<int>(text);
  return number < kMostRanks ? number : std::nullopt;
}

}  // namespace

std::vector<int> parse_ranks(std::string_view text) {
  const std::optional<std::vector<int>> ranks = numbers_in(text, kMostRanks);
  if (!ranks) throw InputError("found {}; expected ranks such as 0-7 or 0 4", in_quotes(text));
  as_rank(std::ranges::max(*ranks));
  require_distinct(*ranks);
  return *ranks;
}

void require_distinct(std::vector<int> ranks) {
  std::ranges::sort(ranks);
  const auto twice = std::ranges::adjacent_find(ranks);
  if (twice != ranks.end()) throw InputError("rank {} is listed twice", *twice);
}

std::string ranks_text(std::vector<int> ranks) {
  constexpr std::size_t kMostRanges = 12;
  std::ranges::sort(ranks);
  return fmt::format("rank{} {}", ranks.size() == 1 ? "" : "s", as_ranges(ranks, ", ", kMostRanges));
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
  if (rank >= 0 && rank < std::ssize(members) && members[rank] == rank) return rank;
  const auto found = std::ranges::find(members, rank);
  return found == members.end() ? std::nullopt : std::optional(static_cast<int>(found - members.begin()));
}

std::optional<int> rank_in_file_name(std::string_view path) {
  const std::string name = lower_case(path.substr(path.rfind('/') + 1));
  constexpr std::string_view kWord = "rank";
  if (const std::size_t word = name.rfind(kWord); word != std::string::npos) {
    if (const std::optional<int> rank = rank_at_front(name.substr(word + kWord.size()))) return rank;
  }
  const std::size_t last = name.find_last_of(kDigits);
  if (last == std::string::npos || (last + 1 < name.size() && name[last + 1] != '.')) return std::nullopt;
  const std::size_t start = name.find_last_not_of(kDigits, last) + 1;
  // The 50 of "resnet50.et" is no rank.
  if (start > 0 && std::isalpha(static_cast<unsigned char>(name[start - 1])) != 0) return std::nullopt;
  return rank_at_front(name.substr(start));
}

}  // namespace nvlsim
