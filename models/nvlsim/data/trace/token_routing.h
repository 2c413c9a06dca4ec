// Where a mixture of experts sends its tokens. Experts are dealt over the GPUs in order, and a token goes
// once to each GPU that holds any of its experts. Those lie on as many GPUs as their popularity allows.
#pragma once

#include <cstdint>
#include <random>
#include <vector>

#include "nvlsim/data/trace/workload.h"

namespace nvlsim {

struct Experts {
  std::int64_t count;
  std::int64_t top_k;
  double skew = 0;  // the Zipf exponent of their popularity
};

class TokenRouting {
 public:
  /// Each GPU has `tokens`. `seeds` decide which experts are popular.
  TokenRouting(const Experts& experts, int gpus, std::int64_t tokens, std::seed_seq&& seeds);

  std::int64_t copies(int source, int target) const;
  /// The tokens of all GPUs that this one's experts work on, each counted for each of its experts there.
  std::int64_t expert_tokens(int gpu) const;
  /// What one member of a dispatch or a combine sends to each.
  std::vector<std::int64_t> splits(KernelKind kernel, int member, std::int64_t token_bytes) const;

 private:
  std::int64_t tokens_;
  std::vector<double> picks_;          // by GPU: of a token's experts, in the mean
  std::vector<double> copies_before_;  // by GPU: of a token, to those before it
};

}  // namespace nvlsim
