#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "nvlsim/tools/study/statistics.h"

namespace nvlsim {

/// Keys stay in the order in which they were added.
using Json = nlohmann::ordered_json;

/// With a line's end. Bytes of a user's text that are not UTF-8 are replaced.
inline std::string json_text(const Json& json, int indent = 2) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace) + '\n';
}

inline Json interval_json(const Interval& figure) {
  return {{"value", figure.value}, {"low", figure.low}, {"high", figure.high}};
}

}  // namespace nvlsim
