#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace nvlsim {

/// The user's input is at fault, and the program exits with status 2. The message says where, what was found
/// and what was expected. Any other exception is a bug in nvlsim.
class InputError : public std::runtime_error {
 public:
  template <class... Args>
  explicit InputError(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

/// Runs `read`, and puts `where` (a file, line or key) in front of any InputError that it throws.
template <class Read>
decltype(auto) with_context(std::string_view where, Read read) {
  try {
    return read();
  } catch (const InputError& error) {
    throw InputError("{}: {}", where, error.what());
  }
}

/// Returns `value`, or throws "datatype is 12; expected 0 to 11". Without `what`, it is "found 12; ...".
template <class Number>
Number require_in_range(Number value, std::type_identity_t<Number> least, std::type_identity_t<Number> most,
                        std::string_view what = "") {
  if (value >= least && value <= most) return value;
  throw InputError("{}{} {}; expected {} to {}", what, what.empty() ? "found" : " is", value, least, most);
}

/// "unknown system 'hgx-h10'; did you mean 'hgx-h100'?" Short lists of names are spelled out as well.
InputError unknown_name(std::string_view what, std::string_view found, const std::vector<std::string>& valid);

/// The position of `found` in `valid`, whatever its letter case and taking '-' and ' ' for '_'.
/// Throws unknown_name().
std::size_t choose(std::string_view what, std::string_view found, const std::vector<std::string>& valid);

}  // namespace nvlsim
