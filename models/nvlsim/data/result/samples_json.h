// The `samples` of a result's JSON.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "nvlsim/data/result/result.h"

namespace nvlsim {

/// The value of `samples`, with a line for each port.
void append_samples(const Result& result, std::string& text);
/// `result` has its ports already. Throws InputError and nlohmann's exceptions.
Samples read_samples(const nlohmann::ordered_json& json, const Result& result);

}  // namespace nvlsim
