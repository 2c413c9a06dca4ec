// Published measurements of real machines, from models/measurements. Its sources.csv credits each source.
#pragma once

#include <string>
#include <vector>

#include "nvlsim/tools/validation/benchmarks.h"

namespace nvlsim {

/// What sets a run apart from a plain one of nccl-tests.
struct Variant {
  Protocol protocol = Protocol::Auto;
  Library library = Library::Auto;
  KernelKind kernel = KernelKind::Any;
  std::string token_type;      // of a dispatch or a combine
  bool is_superseded = false;  // its NCCL is far older than that of other sources for this GPU

  auto operator<=>(const Variant&) const = default;
};

/// One row of nccl-tests, or of its like.
struct MeasuredRow {
  std::string source;
  std::string system;
  int gpus;
  CollectiveKind kind;
  Algorithm algorithm;
  Launch launch;
  std::int64_t size_bytes;
  double time_us;
  Variant variant;
};

struct CopyMeasurement {
  std::string source;
  std::string system;
  int links;  // between the two GPUs; 0 is PCIe
  bool host_staged;
  CopyBenchmark benchmark;
  double figure;
};

/// What a stage of a family's fit gives without one source, or without one number of GPUs.
struct Fold {
  std::string family;
  std::string stage;
  std::string left_out;  // the source's name, or "8 GPUs"
  std::vector<std::pair<std::string, std::string>> values;
};

const std::vector<Fold>& bundled_folds();
const std::vector<MeasuredRow>& bundled_measurements();
const std::vector<CopyMeasurement>& bundled_copy_measurements();

}  // namespace nvlsim
