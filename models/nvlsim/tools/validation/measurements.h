// Published measurements of real machines, from models/measurements. Its sources.csv credits each source.
#pragma once

#include <string>
#include <vector>

#include "nvlsim/tools/validation/benchmarks.h"

namespace nvlsim {

/// One row of nccl-tests.
struct Measurement {
  std::string source;
  std::string system;
  int gpus;
  CollectiveKind kind;
  Algorithm algorithm;
  Launch launch;
  std::int64_t size_bytes;
  double time_us;
};

struct CopyMeasurement {
  std::string source;
  std::string system;
  int links;  // between the two GPUs; 0 is PCIe
  bool host_staged;
  CopyBenchmark benchmark;
  double figure;
};

const std::vector<Measurement>& bundled_measurements();
const std::vector<CopyMeasurement>& bundled_copy_measurements();

}  // namespace nvlsim
