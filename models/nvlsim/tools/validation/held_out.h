// The error that a user will meet: that of each measurement on A100 and later, under a fit that never saw its
// source, or its number of GPUs.
#pragma once

#include <array>

#include "nvlsim/tools/validation/experiments.h"

namespace nvlsim {

/// Of the absolute errors in time. The worst has its sign.
struct ErrorQuantiles {
  int readings;
  double median;
  double p90;
  double worst;
};

constexpr auto kFitNames =
    std::to_array<std::string_view>({"fitted", "source left out", "GPU count left out"});

struct HeldOutErrors {
  std::string group;
  std::array<std::optional<ErrorQuantiles>, kFitNames.size()>
      by_fit;  // none where nothing would be left to fit
};

/// Each source's rows count on their own.
std::vector<HeldOutErrors> held_out_errors(std::span<const MeasuredRow> measurements);
std::string held_out_table(std::span<const HeldOutErrors> groups);

}  // namespace nvlsim
