// What the writers and readers of a result's JSON share.
#pragma once

#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>
#include <optional>
#include <span>
#include <string>

#include "nvlsim/base/core/counters.h"
#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/time.h"

namespace nvlsim {

using Json = nlohmann::ordered_json;

/// The library would cast any number, whether or not it fits.
template <class Integer>
Integer whole(const Json& number) {
  using Limits = std::numeric_limits<Integer>;
  const auto value = number.get<long double>();
  if (value != std::trunc(value) || value < Limits::min() || value > Limits::max())
    throw InputError("found {}; expected a whole number from {} to {}", number.dump(), Limits::min(),
                     Limits::max());
  return static_cast<Integer>(value);
}

inline Time time_from_us(const Json& microseconds) {
  const double ps = microseconds.get<double>() * kMicrosecond;
  if (std::abs(ps) >= static_cast<double>(std::numeric_limits<Time>::max()))
    throw InputError("found a time of {} us; expected one that a run can have", microseconds.dump());
  return std::llround(ps);
}

inline std::optional<Time> optional_time_from_us(const Json& microseconds) {
  return microseconds.is_null() ? std::nullopt : std::optional(time_from_us(microseconds));
}

/// In microseconds, or null.
inline Json time_json(std::optional<Time> time) {
  return time ? Json(in_units(*time, kMicrosecond)) : Json();
}

template <class Value>
Json or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

template <class Value>
std::optional<Value> unless_null(const Json& json) {
  return json.is_null() ? std::nullopt : std::optional(json.get<Value>());
}

inline std::string dump(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

// For the parts that are too many to go through a tree:

/// Begins the next member of the object that `text` has open. `key` needs no escapes.
inline void append_key(std::string_view key, std::string& text) {
  text.append(text.back() == '{' ? "\"" : ",\"").append(key).append("\":");
}

inline void append_list(std::span<const Count> values, std::string& text) {
  text += '[';
  for (const Count& value : values)
    text.append(&value == values.data() ? "" : ",").append(std::to_string(value));
  text += ']';
}

}  // namespace nvlsim
