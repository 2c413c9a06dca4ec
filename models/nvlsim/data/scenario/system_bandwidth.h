#pragma once

#include "nvlsim/data/scenario/system.h"

namespace nvlsim {

/// Totals as a data sheet would give them: both directions added, before headers.
struct Bandwidth {
  int links_per_gpu = 0;  // of the GPU that has the most
  double per_gpu_gbytes_per_s = 0;
  double aggregate_gbytes_per_s = 0;  // over all GPUs
  double bisection_gbytes_per_s = 0;  // none for C2C, which joins no two GPUs
};

/// `kind` is NvLink, C2c or Pcie.
Bandwidth advertised_bandwidth(const System& system, LinkKind kind);

}  // namespace nvlsim
