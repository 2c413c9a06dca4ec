#include "nvlsim/tools/validation/nccl_tests_row.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <limits>

#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"

namespace nvlsim {
namespace {

using RowWords = std::span<const std::string_view>;

constexpr std::int64_t kLargestRowBytes = std::int64_t{1} << 40;
constexpr double kShortestRowUs = 0.01;
constexpr double kLongestRowUs = 1e10;
constexpr std::size_t kTypeColumn = 2;

struct ElementType {
  std::string_view name;
  int bytes;
};
constexpr auto kElementTypes = std::to_array<ElementType>({{"int8", 1},
                                                           {"uint8", 1},
                                                           {"f8e4m3", 1},
                                                           {"f8e5m2", 1},
                                                           {"half", 2},
                                                           {"bfloat16", 2},
                                                           {"int32", 4},
                                                           {"uint32", 4},
                                                           {"float", 4},
                                                           {"int64", 8},
                                                           {"uint64", 8},
                                                           {"double", 8}});
constexpr auto kReductions =
    std::to_array<std::string_view>({"none", "sum", "prod", "max", "min", "avg", "mulsum"});

/// Other output may have been joined to the word's end.
const ElementType* type_that_begins(std::string_view word) {
  const auto* type =
      std::ranges::find_if(kElementTypes, [&](const auto& each) { return word.starts_with(each.name); });
  return type == kElementTypes.end() ? nullptr : type;
}

/// From the size on. What comes before it is a prefix that nobody knows.
RowWords from_size(RowWords words) {
  for (; words.size() > kTypeColumn; words = words.subspan(1)) {
    const bool may_be_type = std::islower(static_cast<unsigned char>(words[kTypeColumn].front())) != 0;
    if (may_be_type && number_in<double>(words[0]) && number_in<double>(words[1])) return words;
  }
  return {};
}

struct PrintedFigure {
  double value;
  double step;  // of its last digit
};

std::optional<PrintedFigure> printed_figure(std::string_view word) {
  const std::optional<double> value = number_in<double>(word);
  if (!value || !std::isfinite(*value) || *value < 0) return std::nullopt;
  const std::string_view digits = word.substr(0, word.find_first_of("eE"));
  const std::size_t decimals = digits.size() - std::min(digits.find('.'), digits.size() - 1) - 1;
  const double scale = digits == word || *value == 0 ? 1 : *value / number_in<double>(digits).value_or(1);
  return PrintedFigure{*value, scale * std::pow(10, -static_cast<double>(decimals))};
}

/// bench rounds the count down, which hides the parts of very few elements.
std::optional<int> parts_of(std::int64_t size_bytes, std::int64_t count, const ElementType* type) {
  if (type == nullptr || count < 1) return std::nullopt;
  const std::int64_t parts = size_bytes / type->bytes / count;
  return parts >= 1 && parts <= count ? std::optional(static_cast<int>(parts)) : std::nullopt;
}

/// `words` begin at the time.
bool read_figures(RowWords words, NcclTestsRow& row) {
  if (words.size() < 3) return false;
  const auto time = printed_figure(words[0]);
  const auto algorithm = printed_figure(words[1]);
  const auto bus = printed_figure(words[2]);
  if (!time || !algorithm || !bus || time->value < kShortestRowUs || time->value > kLongestRowUs)
    return false;

  const auto is_algbw = [&](double share_of_size) {
    const double gbytes_per_s = share_of_size * static_cast<double>(row.size_bytes) / time->value / 1e3;
    // The longest times have two digits.
    return std::abs(algorithm->value - gbytes_per_s) <= algorithm->step + 0.05 * gbytes_per_s;
  };
  // Until 2020, the algbw of an all-gather or a reduce-scatter was its busbw.
  const int parts = row.parts.value_or(1);
  const double share_of_size =
      parts > 1 && words[1] == words[2] && is_algbw(1 - 1.0 / parts) ? 1 - 1.0 / parts : 1;
  if (!is_algbw(share_of_size)) return false;

  row.time_us = time->value;
  row.bus_factor = {share_of_size * (bus->value - bus->step) / (algorithm->value + algorithm->step),
                    std::numeric_limits<double>::infinity()};
  if (algorithm->value > algorithm->step)
    row.bus_factor.most = share_of_size * (bus->value + bus->step) / (algorithm->value - algorithm->step);
  return true;
}

/// `words` begin at the time. -I puts four more columns in each half, and -S a date and a time at the end.
void read_checks(RowWords words, NcclTestsRow& row) {
  constexpr std::size_t kCheckColumn = 3;
  const std::size_t half = words.size() >= 16 ? 8 : 4;
  if (words.size() < 2 * half) return;
  const auto out_of_place = number_in<double>(words[kCheckColumn]);
  const auto in_place = number_in<double>(words[half + kCheckColumn]);
  // Old versions print the largest deviation, which is far below 1.
  row.has_wrong_elements = out_of_place >= 1 || in_place >= 1;
  if (out_of_place) row.checks_in_place = in_place.has_value();
}

}  // namespace

BusFactor BusFactor::narrowed_by(const BusFactor& other) const {
  return {std::max(least, other.least), std::min(most, other.most)};
}

std::optional<NcclTestsRow> read_nccl_tests_row(RowWords words) {
  words = from_size(words);
  if (words.size() < kTypeColumn + 4) return std::nullopt;
  const auto size_bytes = number_in<std::int64_t>(words[0]);
  const auto count = number_in<std::int64_t>(words[1]);
  if (!size_bytes || !count || *size_bytes < 0 || *size_bytes > kLargestRowBytes) return std::nullopt;
  NcclTestsRow row{.size_bytes = *size_bytes,
                   .type = std::string(words[kTypeColumn]),
                   .parts = parts_of(*size_bytes, *count, type_that_begins(words[kTypeColumn]))};
  words = words.subspan(kTypeColumn + 1);
  if (!number_in<double>(words[0])) {
    if (words[0] != "none") row.reduction = words[0];
    words = words.subspan(1);
  }
  // A long time is a whole number too.
  if (const auto root = number_in<int>(words[0]); root && read_figures(words.subspan(1), row)) {
    if (*root >= 0) row.root = root;
    words = words.subspan(1);
  } else if (!read_figures(words, row)) {
    return std::nullopt;
  }
  read_checks(words, row);
  return row;
}

std::vector<std::string> nccl_tests_row_start(RowWords words) {
  words = from_size(words);
  const ElementType* type = words.empty() ? nullptr : type_that_begins(words[kTypeColumn]);
  if (type == nullptr) return {};
  std::vector<std::string> start{std::string(words[0]), std::string(words[1]), std::string(type->name)};
  for (std::string_view word :
       words.subspan(start.size()).first(std::min<std::size_t>(2, words.size() - start.size()))) {
    const auto* reduction =
        std::ranges::find_if(kReductions, [&](auto each) { return word.starts_with(each); });
    if (reduction == kReductions.end()) {
      if (const auto root = take_number<int>(word)) start.push_back(std::to_string(*root));
      break;
    }
    start.emplace_back(*reduction);
    if (word != *reduction) break;
  }
  return start;
}

}  // namespace nvlsim
