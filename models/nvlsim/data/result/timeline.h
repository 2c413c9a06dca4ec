// A run in the Trace Event format, which Perfetto and Chromium's tracing view open.
#pragma once

#include "nvlsim/base/core/files.h"
#include "nvlsim/data/result/result.h"

namespace nvlsim {

/// From when its first byte was taken up until its last was acknowledged. Times count from the workload's
/// start.
struct TransferSpan {
  std::string source;
  std::string name;  // "write to gpu1"
  std::string op;    // of its collective
  std::int64_t bytes;
  Time start;
  Time end;
};

/// The result's collectives and events, and the transfers by their sources. Closes the file.
/// Throws InputError.
void write_timeline(DraftFile& file, const Result& result, std::vector<TransferSpan> transfers);

}  // namespace nvlsim
