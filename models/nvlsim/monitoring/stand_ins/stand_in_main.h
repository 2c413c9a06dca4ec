// What the stand-in programs share: the result that the environment names, at the time that it names.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "nvlsim/monitoring/telemetry/host.h"

namespace nvlsim {

using StandInProgram = std::function<std::string(const Host& host, std::size_t reading,
                                                 const std::vector<std::string>& arguments)>;

/// Prints what `program` gives, or its error. Returns the exit status.
int run_stand_in(std::span<char*> argv, const StandInProgram& program);

}  // namespace nvlsim
