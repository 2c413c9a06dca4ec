// The machine that a matrix of `nvidia-smi topo -m` most likely comes from.
#pragma once

#include <string>
#include <string_view>

#include "nvlsim/topology/blueprint.h"
#include "nvlsim/topology/smi_matrix.h"

namespace nvlsim {

/// A matrix shows neither switches nor the links' generation, so both are inferred from the link counts.
struct InferredSystem {
  Blueprint blueprint;
  int generation;
  std::string generation_note;
  std::string switch_note;
};
InferredSystem infer_system(const NvlinkMatrix& matrix, std::string_view source);

}  // namespace nvlsim
