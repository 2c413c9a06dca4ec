// Fits a few physical parameters to measurements, by robust least squares on the logarithm of time.
#pragma once

#include <span>

#include "nvlsim/tools/validation/predictor.h"

namespace nvlsim {

enum class FitScope : std::uint8_t {
  /// The packets' overheads, the GPU and NCCL, from the declared defaults.
  Generation,
  /// NCCL alone, from the system's present values: one collective says too little about the wire.
  Machine,
  // These too from the declared defaults:
  Sends,
  Inference,
  Experts
};

struct Fit {
  Assignments moved;  // a parameter that the measurements say nothing of is left out
  Assignments all;    // that it could have moved
};

/// The values that the measurements call for, on top of `given`. The experiments are left predicted with
/// them.
Fit fit(std::span<Experiment> experiments, FitScope scope, const Assignments& given = {}, int rounds = 8);

/// Every parameter that such a fit could move, at the declared default that it would start from.
Assignments declared_starts(std::span<const Experiment> experiments, FitScope scope);

}  // namespace nvlsim
