// Numbers as a report's sentences and tables give them.
#pragma once

#include <fmt/core.h>

#include <cmath>
#include <string>

namespace nvlsim::report {

/// "97%", "4.2%"
inline std::string percent(double share) {
  return fmt::format("{:.{}f}%", 100 * share, std::abs(share) < 0.1 ? 1 : 0);
}

/// "1.006", "367.2", "12345", "2.4e+09"
inline std::string rounded(double value) {
  return std::abs(value) >= 1e3 && std::abs(value) < 1e7 ? fmt::format("{:.0f}", value)
                                                         : fmt::format("{:.4g}", value);
}

/// "1 link", "3 links"
template <class Integer>
std::string counted(Integer count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace nvlsim::report
