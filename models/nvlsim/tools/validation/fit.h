// Fits a few physical parameters to measurements, by robust least squares on the logarithm of time.
#pragma once

#include <span>

#include "nvlsim/tools/validation/predictor.h"

namespace nvlsim {

enum class FitScope : std::uint8_t {
  /// The packets' overheads, the GPU and NCCL, from the declared defaults.
  Generation,
  /// NCCL alone, from the system's present values: one collective says too little about the wire.
  Machine
};

/// The values that the measurements call for; a parameter that they say nothing of is left out. The
/// experiments are left predicted with those values.
Assignments fit(std::span<Experiment> experiments, FitScope scope);

}  // namespace nvlsim
