// A result on its way from the simulation's process to its parent. The ports' counters go as they lie in
// memory, since parsing them would take longer than a small simulation does.
#pragma once

#include "nvlsim/data/result/result.h"

namespace nvlsim {

std::string pack(const Result& result);
/// Gives what result_from_json() would have made of to_json(), and leaves what follows it.
Result unpack(std::string_view& packed);

/// With every port's `counters` and `truth` empty.
std::string to_json_without_counters(const Result& result);

}  // namespace nvlsim
