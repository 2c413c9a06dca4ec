// The machine that a matrix of `nvidia-smi topo -m` most likely comes from.
#pragma once

#include <string>
#include <string_view>

#include "nvlsim/base/topology/blueprint.h"
#include "nvlsim/base/topology/smi_matrix.h"

namespace nvlsim {

/// A matrix shows neither switches nor the links' generation, so both are inferred from the link counts.
/// A link's rate, where the text gives one, tells the generation better.
struct InferredSystem {
  Blueprint blueprint;
  int generation;
  std::optional<int> link_mbytes_per_s;  // where it is not the generation's own
  std::string generation_note;
  std::string switch_note;
};
InferredSystem infer_system(const NvlinkMatrix& matrix, std::string_view source,
                            std::optional<int> link_mbytes_per_s = std::nullopt);

}  // namespace nvlsim
