// The matrix of `nvidia-smi topo -m`, read from a paste and written for a topology.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "nvlsim/base/topology/topology.h"

namespace nvlsim {

/// The NV# between each pair of GPUs; 0 where there is none.
using NvlinkMatrix = std::vector<std::vector<int>>;

NvlinkMatrix nvlink_matrix(const Topology& topology, const std::vector<int>& gpus);
/// Tab-separated and with a legend, as nvidia-smi prints it. `over_pcie` fills the cells without NVLink.
std::string format_smi_matrix(const NvlinkMatrix& matrix, std::string_view over_pcie);

/// The words of one line of a pasted matrix, in lower case. Pastes turn tabs into spaces, bars or commas, so
/// anything but letters and digits parts two words.
std::vector<std::string> matrix_words(std::string_view line);
/// 18 for "nv18", and 0 for a path over PCIe. Nothing for a word that is neither.
std::optional<int> nvlinks_in_cell(std::string_view word);
/// Whether the words are a row of `topo -p2p`, which has the same shape.
bool is_p2p_row(const std::vector<std::string>& words);

/// 14062 for "14.062 GB/s", as `nvidia-smi nvlink -s` gives a link's rate. Nothing for other text.
std::optional<int> link_mbytes_per_s_in(std::string_view text);
/// The highest of the rates that `text` gives for a link, since a slower link has lost lanes.
std::optional<int> read_link_mbytes_per_s(std::string_view text);

/// Nothing if `text` holds no row of such a matrix. Throws InputError, naming `source`, for a broken one.
std::optional<NvlinkMatrix> read_smi_matrix(std::string_view text, std::string_view source);

}  // namespace nvlsim
