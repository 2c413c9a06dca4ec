#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <string_view>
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

/// "unknown system 'hgx-h10'; did you mean 'hgx-h100'?" Short lists of names are spelled out as well.
InputError unknown_name(std::string_view what, std::string_view found, const std::vector<std::string>& valid);

/// The position of `found` in `valid`, whatever its letter case and taking '-' and ' ' for '_'.
/// Throws unknown_name().
std::size_t choose(std::string_view what, std::string_view found, const std::vector<std::string>& valid);

}  // namespace nvlsim
