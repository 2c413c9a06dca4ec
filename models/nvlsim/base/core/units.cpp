#include "nvlsim/base/core/units.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <span>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/text.h"

namespace nvlsim {
namespace {

struct Unit {
  std::string_view name;
  std::int64_t scale;
};

constexpr std::array<Unit, 5> kSizeUnits{
    {{"B", 1}, {"KiB", 1LL << 10}, {"MiB", 1LL << 20}, {"GiB", 1LL << 30}, {"TiB", 1LL << 40}}};
constexpr std::array<Unit, 5> kTimeUnits{
    {{"ps", 1}, {"ns", kNanosecond}, {"us", kMicrosecond}, {"ms", kMillisecond}, {"s", kSecond}}};
constexpr std::array<Unit, 6> kOtherTimeUnits{{{"µs", kMicrosecond},  // the micro sign
                                               {"μs", kMicrosecond},  // the Greek letter
                                               {"sec", kSecond},
                                               {"min", 60 * kSecond},
                                               {"h", kHour},
                                               {"d", kDay}}};

struct Quantity {
  double number;
  std::string unit;  // in lower case
};

std::optional<Quantity> read_quantity(std::string_view text) {
  text = trim(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  const std::optional<double> number = take_number<double>(text);
  if (!number || !std::isfinite(*number)) return std::nullopt;
  return Quantity{*number, lower_case(trim(text))};
}

/// "MiB" may also be "M", "Mi" or "MB".
std::optional<std::int64_t> size_scale(std::string_view unit) {
  if (unit.empty() || unit == "bytes") return 1;
  for (const Unit& known : kSizeUnits) {
    const std::string name = lower_case(known.name);
    if (unit == name || unit == name.substr(0, 1) || unit == name.substr(0, 2) ||
        unit == name.substr(0, 1) + "b") {
      return known.scale;
    }
  }
  return std::nullopt;
}

std::optional<std::int64_t> time_scale(std::string_view unit) {
  for (const auto units : {std::span<const Unit>(kTimeUnits), std::span<const Unit>(kOtherTimeUnits)}) {
    const auto known = std::ranges::find(units, unit, &Unit::name);
    if (known != units.end()) return known->scale;
  }
  return std::nullopt;
}

const Unit& largest_unit_within(std::span<const Unit> units, std::int64_t value) {
  const auto too_large = std::ranges::upper_bound(units, value, {}, &Unit::scale);
  return too_large == units.begin() ? units.front() : *std::prev(too_large);
}

std::string readable(std::span<const Unit> units, std::int64_t value) {
  const Unit& unit = largest_unit_within(units, value);
  const double scaled = in_units(value, unit.scale);
  return scaled >= 1000 ? fmt::format("{:.0f} {}", scaled, unit.name)
                        : fmt::format("{:.4g} {}", scaled, unit.name);
}

}  // namespace

double parse_number(std::string_view text) {
  const auto quantity = read_quantity(text);
  if (!quantity || !quantity->unit.empty()) {
    throw InputError("found {}; expected a number such as 0.5 or 1e-4", in_quotes(text));
  }
  return quantity->number;
}

std::int64_t parse_integer(std::string_view text) {
  const std::string digits = lower_case(trim(text));
  if (digits.starts_with("0x")) {
    std::int64_t value = 0;
    const char* end = digits.data() + digits.size();
    const auto [rest, error] = std::from_chars(digits.data() + 2, end, value, 16);
    if (error == std::errc{} && rest == end) return value;
  }
  constexpr double kLargestExact = 0x1p53;
  const auto quantity = read_quantity(text);
  if (!quantity || !quantity->unit.empty() || quantity->number != std::trunc(quantity->number) ||
      std::abs(quantity->number) > kLargestExact) {
    throw InputError("found {}; expected a whole number", in_quotes(text));
  }
  return static_cast<std::int64_t>(quantity->number);
}

std::int64_t parse_size(std::string_view text) {
  const auto quantity = read_quantity(text);
  const auto scale = quantity ? size_scale(quantity->unit) : std::nullopt;
  if (!scale || quantity->number < 0 || (*scale == 1 && quantity->number != std::trunc(quantity->number))) {
    throw InputError("found {}; expected a size such as 4096, 64K or 16 MiB", in_quotes(text));
  }
  const double bytes = quantity->number * static_cast<double>(*scale);
  if (bytes > static_cast<double>(kLargestSize)) {
    throw InputError("found {}; expected at most {}", in_quotes(text), exact_size(kLargestSize));
  }
  return std::llround(bytes);
}

Time parse_time(std::string_view text) {
  const auto quantity = read_quantity(text);
  if (quantity && quantity->number == 0 && quantity->unit.empty()) return 0;
  const auto scale = quantity ? time_scale(quantity->unit) : std::nullopt;
  if (!scale || quantity->number < 0) {
    throw InputError("found {}; expected a time with its unit, such as 50ns, 10us, 2ms, 1s or 72h",
                     in_quotes(text));
  }
  if (quantity->number > in_units(kLongestRun, *scale)) {
    throw InputError("found {}; expected at most {}h, which is {}d", in_quotes(text), kLongestRun / kHour,
                     kLongestRun / kDay);
  }
  const double whole = std::trunc(quantity->number);
  return static_cast<Time>(whole) * *scale +
         std::llround((quantity->number - whole) * static_cast<double>(*scale));
}

double parse_mean_time_ps(std::string_view text) {
  const auto quantity = read_quantity(text);
  const auto scale = quantity ? time_scale(quantity->unit) : std::nullopt;
  if (scale && quantity->number > in_units(kLongestRun, *scale))
    return quantity->number * static_cast<double>(*scale);
  return static_cast<double>(parse_time(text));
}

std::string exact_size(std::int64_t bytes) {
  const Unit* unit = &largest_unit_within(kSizeUnits, bytes);
  while (bytes % unit->scale != 0) --unit;
  return fmt::format("{}{}", bytes / unit->scale, unit->name);
}

std::string exact_time(Time time) {
  const Unit& unit = largest_unit_within(kTimeUnits, time);
  // Adding the scale keeps the fraction's leading zeros.
  std::string fraction = std::to_string(unit.scale + time % unit.scale);
  fraction.front() = '.';
  fraction.erase(fraction.find_last_not_of(".0") + 1);
  return fmt::format("{}{}{}", time / unit.scale, fraction, unit.name);
}

std::string readable_size(std::int64_t bytes) { return readable(kSizeUnits, bytes); }

std::string readable_time(Time time) {
  if (time >= kHour) return fmt::format("{:.5g} h", in_units(time, kHour));
  return time == 0 ? "0 s" : readable(kTimeUnits, time);
}

std::string readable_instant(Time time) {
  constexpr Time kResolution = 100 * kNanosecond;
  if (time < kMillisecond) return readable_time(time);
  std::string text = exact_time((time + kResolution / 2) / kResolution * kResolution);
  return text.insert(text.find_first_of("ms"), " ");
}

}  // namespace nvlsim
