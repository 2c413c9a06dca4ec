// Communication kernels that a profile times and gives no size, as those of a CUDA graph. They are taken to
// span all ranks. Those whose size can be inferred stay, and the others are left out, as compute.
#pragma once

#include <string_view>

#include "nvlsim/data/trace/capture.h"

namespace nvlsim {

struct RecordingSystem {
  std::string_view preset;
  int gpus = 0;  // 0 for a GPU that has no calibrated preset
};
RecordingSystem recording_system(std::string_view gpu_model);

/// Once all files are read. `bytes` is the user's size for them all.
void settle_unsized(Capture& capture, std::optional<std::int64_t> bytes);
/// A time that was spent on another network says nothing of the bytes on NVLink.
void leave_out_beyond_domain(Capture& capture, int world_size, int domain_size);

}  // namespace nvlsim
