// A transformer's training or inference step, made from its shape and its parallelism.
#pragma once

#include <cstdint>

#include "nvlsim/data/trace/workload.h"

namespace nvlsim {

/// The defaults are the published shape of Llama 3 70B, on one host. Values are 16-bit.
struct ModelStep {
  bool is_training = true;

  std::int64_t layers = 80;
  std::int64_t hidden = 8192;
  std::int64_t kv_hidden = 1024;  // key-value heads times their width
  std::int64_t ffn_hidden = 28672;
  std::int64_t experts = 1;  // 1 is a dense model
  std::int64_t top_k = 1;
  double expert_skew = 0;  // the Zipf exponent of the experts' popularity, which each layer shuffles anew
  std::int64_t shared_experts = 0;  // on every GPU, for all of its tokens
  std::int64_t dense_layers = 0;    // these come first, and are as wide as a token's experts together
  std::string_view dispatch_type = "bfloat16";

  std::int64_t tensor_parallel = 8;
  std::int64_t pipeline_parallel = 1;
  std::int64_t data_parallel = 1;
  std::int64_t expert_parallel = 1;  // among the data-parallel replicas

  std::int64_t tokens = 4096;  // of one microbatch on one replica; in decoding, the sequences of the batch
  std::int64_t microbatches = 1;

  double tflops = 400;       // assumed: 40% of an H100's dense BF16 peak
  double memory_tbps = 2.5;  // assumed: 75% of an H100's HBM3 peak, in TB/s
  std::int64_t seed = 1;
};

/// Its published shape, on one host.
ModelStep deepseek_v3();

/// Ranks count through tensor, then data, then pipeline parallelism. Throws InputError, naming the command's
/// flags.
Workload generate_step(const ModelStep& model);

}  // namespace nvlsim
