// The matrix of `nvidia-smi topo -m`, read from a paste and written for a topology.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "nvlsim/topology/blueprint.h"

namespace nvlsim {

/// The NV# between each pair of GPUs; 0 where there is none.
using NvlinkMatrix = std::vector<std::vector<int>>;

NvlinkMatrix nvlink_matrix(const Topology& topology, const std::vector<int>& gpus);
/// Tab-separated and with a legend, as nvidia-smi prints it. `over_pcie` fills the cells without NVLink.
std::string format_smi_matrix(const NvlinkMatrix& matrix, std::string_view over_pcie);

/// nvidia-smi underlines its header with terminal codes, also when it writes to a file.
std::string without_terminal_codes(std::string_view text);

/// Nothing if `text` holds no row of such a matrix. Throws InputError, naming `source`, for a broken one.
std::optional<NvlinkMatrix> read_smi_matrix(std::string_view text, std::string_view source);

/// A matrix shows neither switches nor the links' generation, so both are inferred from the link counts.
struct InferredSystem {
  Blueprint blueprint;
  int generation;
  std::string generation_note;
  std::string switch_note;
};
InferredSystem infer_system(const NvlinkMatrix& matrix, std::string_view source);

}  // namespace nvlsim
