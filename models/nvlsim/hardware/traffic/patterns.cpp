#include "nvlsim/hardware/traffic/patterns.h"

#include <numeric>

namespace nvlsim {
namespace {

using PatternConfig = TrafficPattern::Config;

/// Any other GPU, but for a share of the packets that goes to GPU 0.
class RandomTarget final : public TrafficPattern {
 public:
  RandomTarget(const Config& config, bool has_hotspot)
      : config_(config), has_hotspot_(has_hotspot && config.gpu != 0) {}

  int next_target(Random& random) override {
    if (has_hotspot_ && random.chance(config_.hot_share)) return 0;
    const int other = static_cast<int>(random.below(config_.gpus - 1));
    return other + (other >= config_.gpu ? 1 : 0);
  }

 private:
  Config config_;
  bool has_hotspot_;
};

class FixedTarget final : public TrafficPattern {
 public:
  FixedTarget(bool sends, int target) : sends_(sends), target_(target) {}

  bool sends() const override { return sends_; }
  int next_target(Random& /*random*/) override { return target_; }

 private:
  bool sends_;
  int target_;
};

/// Sattolo's shuffle: one cycle through all GPUs, so none is left with itself.
int partner_in_cycle(const PatternConfig& config) {
  Random random(config.seed, "permutation");
  std::vector<int> partners(config.gpus);
  std::iota(partners.begin(), partners.end(), 0);
  for (int gpu = config.gpus - 1; gpu > 0; --gpu) std::swap(partners[gpu], partners[random.below(gpu)]);
  return partners[config.gpu];
}

}  // namespace

PolicyCatalog<TrafficPattern>& traffic_patterns() {
  using std::make_unique;
  static PolicyCatalog<TrafficPattern> catalog(
      "pattern",
      {
          {"uniform", [](const PatternConfig& at) { return make_unique<RandomTarget>(at, false); }},
          {"permutation",
           [](const PatternConfig& at) { return make_unique<FixedTarget>(true, partner_in_cycle(at)); }},
          {"hotspot", [](const PatternConfig& at) { return make_unique<RandomTarget>(at, true); }},
          {"incast", [](const PatternConfig& at) { return make_unique<FixedTarget>(at.gpu != 0, 0); }},
          {"stream", [](const PatternConfig& at) { return make_unique<FixedTarget>(at.gpu == 0, 1); }},
          {"idle", [](const PatternConfig&) { return make_unique<FixedTarget>(false, 0); }},
      });
  return catalog;
}

}  // namespace nvlsim
