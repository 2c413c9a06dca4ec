#include "nvlsim/base/topology/inferred_system.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "nvlsim/base/core/text.h"

namespace nvlsim {
namespace {

/// No GPU has been wired directly with more links than this.
constexpr int kMostDirectLinks = 18;
constexpr int kAssumedSwitchPorts = 64;

/// Behind switches, two GPUs can use as many links as the poorer of them has.
bool fits_switches(const NvlinkMatrix& matrix, const std::vector<int>& widest) {
  for (std::size_t row = 0; row < matrix.size(); ++row) {
    for (std::size_t column = 0; column < row; ++column) {
      if (matrix[row][column] != std::min(widest[row], widest[column])) return false;
    }
  }
  return true;
}

void wire_to_switches(Blueprint& blueprint, const std::vector<int>& links_of_gpu) {
  const int links_per_switch = std::max(1, kAssumedSwitchPorts / blueprint.layout.gpus);
  const int switches = (std::ranges::max(links_of_gpu) + links_per_switch - 1) / links_per_switch;
  blueprint.layout.switches = switches;
  for (std::size_t gpu = 0; gpu < links_of_gpu.size(); ++gpu) {
    for (int link = 0; link < links_of_gpu[gpu]; ++link) {
      blueprint.wires.push_back({.from = fmt::format("gpu{}", gpu),
                                 .to = fmt::format("switch{}", link % switches),
                                 .where = blueprint.where});
    }
  }
  blueprint.layout.pcie = std::ranges::min(links_of_gpu) == 0;
}

void wire_directly(Blueprint& blueprint, const NvlinkMatrix& matrix) {
  for (std::size_t row = 0; row < matrix.size(); ++row) {
    for (std::size_t column = row + 1; column < matrix.size(); ++column) {
      if (matrix[row][column] == 0) {
        blueprint.layout.pcie = true;
        continue;
      }
      blueprint.wires.push_back({.from = fmt::format("gpu{}", row),
                                 .to = fmt::format("gpu{}", column),
                                 .links = static_cast<double>(matrix[row][column]),
                                 .where = blueprint.where});
    }
  }
}

/// The first generation whose GPUs have that many links. Bridged cards bring out fewer than their chip has.
int generation_for(int links, bool bridged) {
  if (links > 18) return 6;
  if (links > 12) return 4;
  if (links > (bridged ? 2 : 6)) return 3;
  return links > 4 || bridged ? 2 : 1;
}

/// As nvidia-smi shows the links of SXM modules. Some drivers leave the coding out of generation 5's.
std::optional<int> generation_with_rate(int mbytes_per_s) {
  switch (mbytes_per_s) {
    case 20'000: return 1;
    case 25'781: return 2;
    case 25'000: return 3;
    case 26'562: return 4;
    case 50'000:
    case 53'125: return 5;
    default: return std::nullopt;
  }
}

void take_link_rate(int mbytes_per_s, InferredSystem& system) {
  const double gbytes_per_s = mbytes_per_s / 1000.0;
  if (const std::optional<int> generation = generation_with_rate(mbytes_per_s)) {
    // Generation 6 has the link of generation 5.
    if (system.generation != 6 || *generation != 5) system.generation = *generation;
    system.generation_note =
        fmt::format("took NVLink generation {}, as a link runs at {} GB/s", system.generation, gbytes_per_s);
  } else {
    system.link_mbytes_per_s = mbytes_per_s;
    system.generation_note = fmt::format("took NVLink generation {}, with the text's {} GB/s for each link",
                                         system.generation, gbytes_per_s);
  }
}

}  // namespace

InferredSystem infer_system(const NvlinkMatrix& matrix, std::string_view source,
                            std::optional<int> link_mbytes_per_s) {
  std::vector<int> widest;
  int most_if_direct = 0;
  for (const std::vector<int>& row : matrix) {
    widest.push_back(std::ranges::max(row));
    most_if_direct = std::max(most_if_direct, std::reduce(row.begin(), row.end()));
  }
  const int widest_cell = std::ranges::max(widest);
  const bool bridged = most_if_direct == widest_cell;
  const bool switched = !bridged && most_if_direct > kMostDirectLinks && fits_switches(matrix, widest);
  const int links = switched ? widest_cell : most_if_direct;

  InferredSystem system{
      .blueprint = {.layout = {.gpus = static_cast<int>(matrix.size())}, .where = printable(source)},
      .generation = generation_for(links, bridged)};
  system.generation_note = fmt::format(
      "took NVLink generation {}, as a GPU has {} links; --set link.generation={}", system.generation, links,
      system.generation == 4 ? "5 if it is a Blackwell" : "N changes it");
  if (link_mbytes_per_s) take_link_rate(*link_mbytes_per_s, system);
  if (switched) {
    wire_to_switches(system.blueprint, widest);
    system.switch_note = fmt::format("assumed NVSwitches ({}), as direct wiring would take {} links on a GPU",
                                     system.blueprint.layout.switches, most_if_direct);
  } else {
    wire_directly(system.blueprint, matrix);
    system.switch_note = "assumed no switch: the GPUs are wired directly";
  }
  return system;
}

}  // namespace nvlsim
