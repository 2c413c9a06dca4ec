// What a GPU's name says about its links.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

namespace nvlsim {

/// What the model calls a GPU that is no product. The tools list only its wired links.
constexpr std::string_view kGenericGpu = "Generic GPU";

struct GpuModel {
  int generation;
  int links;               // that the tools list
  std::vector<int> wired;  // those that a board or a full set of bridges connects
  bool may_stand_alone;    // a card is healthy with no bridge at all

  bool operator==(const GpuModel&) const = default;
};

/// For a name as nvidia-smi prints it; nothing for one that is not known.
std::optional<GpuModel> gpu_model_named(std::string_view name);

}  // namespace nvlsim
