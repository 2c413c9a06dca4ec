// `nvlsim validate` on the matrices of nvbandwidth and p2pBandwidthLatencyTest.
#pragma once

#include "nvlsim/tools/validation/copy_matrix.h"

namespace nvlsim {

/// As text or as JSON. Throws InputError if none can be compared.
std::string validate_matrices(const std::vector<CopyMatrix>& matrices, const System& system, bool as_json);

}  // namespace nvlsim
