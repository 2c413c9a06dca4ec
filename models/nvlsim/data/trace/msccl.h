// MSCCL XML: a schedule for one collective, which replays as a custom algorithm.
//
//   const MscclAlgorithm algorithm = read_msccl("allreduce.xml");
//   const Workload workload = msccl_workload(algorithm, 1 << 20);
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "nvlsim/data/trace/workload.h"

namespace nvlsim {

/// Checked: every dependency exists, every send has its receive with as many chunks, and all of it can
/// finish.
struct MscclAlgorithm {
  struct StepAddress {
    int block;
    int step;
  };

  /// Receives, then sends. A step that does neither copies or reduces within its GPU, which takes no time.
  struct BlockStep {
    bool receives = false;
    bool sends = false;
    std::int64_t chunks = 0;
    std::optional<StepAddress> dependency;  // on the same GPU
    std::int64_t line = 0;
  };

  /// Its steps run in order. Sends meet receives in order, for each pair of GPUs and channel.
  struct ThreadBlock {
    int send_to = -1;
    int receive_from = -1;
    int channel = 0;
    std::vector<BlockStep> steps;
  };

  std::string file;
  std::string protocol;                      // as --protocol has it: "simple", "ll" or "ll128"
  std::optional<CollectiveKind> collective;  // none for a custom one
  std::int64_t chunks_per_buffer = 1;
  /// The runtime uses the algorithm from min_bytes to below max_bytes; 0 for no bound.
  std::int64_t min_bytes = 0;
  std::int64_t max_bytes = 0;
  std::vector<std::vector<ThreadBlock>> gpus;
};

/// Throws InputError.
MscclAlgorithm read_msccl(const std::string& path);

/// Sends for a whole buffer of `bytes`, as a Workload::single_kernel. Chunks are rounded up to whole bytes.
Workload msccl_workload(const MscclAlgorithm& algorithm, std::int64_t bytes);

}  // namespace nvlsim
