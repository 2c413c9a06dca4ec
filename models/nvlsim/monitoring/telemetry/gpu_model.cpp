#include "nvlsim/monitoring/telemetry/gpu_model.h"

#include <algorithm>
#include <array>

#include "nvlsim/base/core/number_list.h"
#include "nvlsim/base/core/text.h"

namespace nvlsim {
namespace {

struct Chip {
  std::string_view word;
  int generation;
  int links;
};

constexpr auto kChips = std::to_array<Chip>({{"p100", 1, 4},
                                             {"v100", 2, 6},
                                             {"a100", 3, 12},
                                             {"a800", 3, 8},
                                             {"h100", 4, 18},
                                             {"h200", 4, 18},
                                             {"gh200", 4, 18},
                                             {"h800", 4, 8},
                                             {"h20", 4, 18},
                                             {"b200", 5, 18},
                                             {"b300", 5, 18},
                                             {"gb200", 5, 18},
                                             {"gb300", 5, 18}});

}  // namespace

std::optional<GpuModel> gpu_model_named(std::string_view name) {
  const std::string plain = canonical(name);
  const std::vector<std::string_view> words = split(plain, '_');
  const auto has = [&](std::string_view word) { return std::ranges::find(words, word) != words.end(); };
  const auto* chip = std::ranges::find_if(kChips, has, &Chip::word);
  if (chip == kChips.end()) return std::nullopt;

  const bool is_card = has("pcie") || has("nvl");
  GpuModel model{chip->generation, chip->links, first_numbers(chip->links), is_card || has("gh200")};
  // Each of its three bridges carries four links of six.
  if (is_card && has("h100")) std::erase_if(model.wired, [](int link) { return link % 6 >= 4; });
  return model;
}

}  // namespace nvlsim
