#pragma once

#include <memory>

#include "nvlsim/fabric/probe.h"

namespace nvlsim {

/// A value change dump. The kernel's own tracing cannot serve, as it samples only when a process runs.
std::unique_ptr<Probe> make_waveform(const std::string& path);

}  // namespace nvlsim
