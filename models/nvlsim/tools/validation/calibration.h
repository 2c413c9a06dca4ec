// A family of GPUs is fitted in stages, each to its own measurements and on top of those before it.
#pragma once

#include <map>

#include "nvlsim/tools/validation/fit.h"

namespace nvlsim {

struct FitStage {
  std::string_view name;
  FitScope scope;
  int rounds;
};

/// Null for a measurement that is compared and not fitted.
const FitStage* stage_of(const MeasuredRow& measurement);
const std::string& family_of(const std::string& system);
/// As Fold::left_out has it.
std::string gpus_text(int gpus);

/// The values that differ from the defaults, by the name of their file in models/presets/calibration.
std::map<std::string, Assignments> calibrate(const std::string& family);
/// The fit again without each source and without each number of GPUs. Copies stay in. A stage that would lose
/// nothing, or everything, has no fold.
std::vector<Fold> fit_folds(const std::string& family);

}  // namespace nvlsim
