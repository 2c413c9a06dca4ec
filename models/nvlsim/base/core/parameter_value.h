#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace nvlsim {

/// How well a figure is known.
enum class Basis : std::uint8_t { Published, Calibrated, Assumed };
const std::vector<std::string>& basis_names();

/// Times and sizes are text with their unit, so that any value can be handed back to --set.
using ParameterValue = std::variant<std::int64_t, double, bool, std::string>;
std::string to_text(const ParameterValue& value);

}  // namespace nvlsim
