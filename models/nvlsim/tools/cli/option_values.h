// An option's text as a value. Errors name the option.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/units.h"

namespace nvlsim {

template <class Value>
Value read_option(std::string_view name, std::string_view text, Value (*parse)(std::string_view),
                  std::type_identity_t<Value> least, std::type_identity_t<Value> most) {
  return require_in_range(with_context(name, [&] { return parse(text); }), least, most, name);
}

inline int read_int(std::string_view name, std::string_view text, int least, int most) {
  return static_cast<int>(read_option(name, text, parse_integer, least, most));
}

inline std::uint64_t read_seed(std::string_view text) {
  return read_option("--seed", text, parse_integer, 0, kLargestSize);
}

/// Above 0.
inline Time read_duration(std::string_view name, std::string_view text, std::string_view example) {
  const Time duration = with_context(name, [&] { return parse_time(text); });
  if (duration == 0) throw InputError("{} is 0; expected a time such as {}", name, example);
  return duration;
}

/// `names` are in the order of the enumeration.
template <class Enum>
Enum read_choice(std::string_view name, std::string_view text, const std::vector<std::string>& names) {
  return static_cast<Enum>(choose(name, text, names));
}

template <class Enum>
std::optional<Enum> choice_if_given(std::string_view name, std::string_view text,
                                    const std::vector<std::string>& names) {
  return text.empty() ? std::nullopt : std::optional(read_choice<Enum>(name, text, names));
}

}  // namespace nvlsim
