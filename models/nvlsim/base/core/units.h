// Numbers, sizes and times as people type them. Each parse_ function throws InputError.
#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "nvlsim/base/core/time.h"

namespace nvlsim {

/// The largest size that an input may name: 1 PiB.
constexpr std::int64_t kLargestSize = std::int64_t{1} << 50;

/// Takes a number off the front of `text`, as a program writes it: with no blank or plus sign before it.
template <class Number>
std::optional<Number> take_number(std::string_view& text) {
  Number number{};
  const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{}) return std::nullopt;
  text.remove_prefix(rest - text.data());
  return number;
}

/// The same for text that holds nothing else.
template <class Number>
std::optional<Number> number_in(std::string_view text) {
  const std::optional<Number> number = take_number<Number>(text);
  return text.empty() ? number : std::nullopt;
}

/// A finite number: "0.5", "1e-4".
double parse_number(std::string_view text);
/// A whole number: "512", "0x107", or "4.0" as a spreadsheet writes it.
std::int64_t parse_integer(std::string_view text);
/// Bytes: "4096", "16M", "16 MiB", "1.5G". As in nccl-tests, K, M, G and T are powers of 1024, also as "MB".
std::int64_t parse_size(std::string_view text);
/// "50ns", "1.5 us", "72h". Only zero may go without a unit.
Time parse_time(std::string_view text);
/// The same for a mean, which may be longer than any run.
double parse_mean_time_ps(std::string_view text);

/// Exact, so that the parsers read it back: "16MiB", "10.88ns".
std::string exact_size(std::int64_t bytes);
std::string exact_time(Time time);
/// Rounded, for a reader: "1.75 MiB", "61.2 us".
std::string readable_size(std::int64_t bytes);
std::string readable_time(Time time);
/// The same for an event, which keeps its tenths of a microsecond however late it comes: "1200.0001011 s".
std::string readable_instant(Time time);

}  // namespace nvlsim
