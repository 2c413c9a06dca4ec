// Numbers, sizes and times as people type them. Each parser throws InputError.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "nvlsim/core/time.h"

namespace nvlsim {

/// The largest size that an input may name: 1 PiB.
constexpr std::int64_t kLargestSize = std::int64_t{1} << 50;

/// A finite number: "0.5", "1e-4".
double parse_number(std::string_view text);
/// A whole number: "512", "0x107", or "4.0" as a spreadsheet writes it.
std::int64_t parse_integer(std::string_view text);
/// Bytes: "4096", "16M", "16 MiB", "1.5G". As in nccl-tests, K, M, G and T are powers of 1024, also as "MB".
std::int64_t parse_size(std::string_view text);
/// "50ns", "1.5 us", "72h". Only zero may go without a unit.
Time parse_time(std::string_view text);

/// Exact, so that the parsers read it back: "16MiB", "10.88ns".
std::string exact_size(std::int64_t bytes);
std::string exact_time(Time time);
/// Rounded, for a reader: "1.75 MiB", "61.2 us".
std::string readable_size(std::int64_t bytes);
std::string readable_time(Time time);

}  // namespace nvlsim
