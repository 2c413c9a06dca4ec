#pragma once

#include <cstdio>
#include <memory>

#include "nvlsim/engine/probes/probe.h"

namespace nvlsim {

/// A line for each frame and each change of state, as a protocol analyser would show them.
std::unique_ptr<Probe> make_packet_log(std::FILE* output);

}  // namespace nvlsim
