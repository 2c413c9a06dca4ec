// Trace files in, Workload out. docs/traces.md describes the formats.
//
//   const Workload workload = load_workload({.paths = {"traces/chakra-step"}, .system_gpus = 8});
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "nvlsim/data/trace/workload.h"

namespace nvlsim {

struct TraceRequest {
  std::vector<std::string> paths;  // files, folders or archives
  int system_gpus = 0;             // 0 where there is no system that the trace has to fit
  std::optional<int> gpus;         // --gpus: the ranks of a job whose trace does not say
  std::string ranks;               // --ranks: one NVLink domain of a larger job; empty for all
  std::string groups_file;         // --groups: Chakra's group file; empty to look beside the trace
  std::optional<std::int64_t>
      size;  // --size: the whole buffer of an MSCCL algorithm, or of kernels that have none
};

/// The workload has at most `system_gpus` ranks, moves some data and can finish. Throws InputError otherwise.
Workload load_workload(const TraceRequest& request);

struct Capture;
/// The same for a trace that is in memory. Of the request, only the GPUs and the ranks count.
Workload to_workload(Capture capture, const TraceRequest& request);

}  // namespace nvlsim
