// Pieces of a result's JSON, for the parts that are too many to go through a tree.
#pragma once

#include <nlohmann/json.hpp>
#include <span>
#include <string>

#include "nvlsim/core/counters.h"

namespace nvlsim {

inline std::string dump(const nlohmann::ordered_json& value) {
  return value.dump(-1, ' ', false, nlohmann::ordered_json::error_handler_t::replace);
}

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
