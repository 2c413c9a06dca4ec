#pragma once

#include <memory>

#include "nvlsim/base/core/files.h"
#include "nvlsim/engine/probes/probe.h"

namespace nvlsim {

/// A value change dump. The kernel's own tracing cannot serve, as it samples only when a process runs.
/// Closing it closes the file.
std::unique_ptr<Probe> make_waveform(DraftFile& file);

}  // namespace nvlsim
