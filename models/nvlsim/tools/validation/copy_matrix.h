// The matrices that nvbandwidth and p2pBandwidthLatencyTest print, set against the model's copies.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "nvlsim/tools/validation/benchmarks.h"

namespace nvlsim {

struct CopyMatrix {
  std::string title;
  std::int64_t line;
  std::optional<CopyBenchmark> benchmark;  // none for a test that is not modelled
  std::map<GpuPair, double> gbytes_per_s;  // the row's GPU does the copying
};

/// None if the text, which is UTF-8, has no such matrix. Throws InputError, naming `source`, for a broken
/// one.
std::vector<CopyMatrix> read_copy_matrices(std::string_view text, std::string_view source);

struct MatrixVerdict {
  struct Slow {
    std::string place;  // "GPU 2", or "GPU 0 to GPU 3"
    double shortfall;   // against the machine's better pairs
  };

  std::map<GpuPair, double> predicted_gbytes_per_s;
  double usual_ratio;  // of the better pairs to the model
  std::vector<Slow> slow;
};

/// Throws InputError if the matrix does not fit the system.
MatrixVerdict judge_matrix(const CopyMatrix& matrix, const System& system);

}  // namespace nvlsim
