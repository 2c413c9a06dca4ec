// Max-min fairness by progressive filling: all rates rise together, and each stops when a resource that it
// needs is full.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "nvlsim/engine/flow/pipeline.h"

namespace nvlsim {

/// Rates count the payload of a pipeline's longest transfer.
struct Claim {
  const Pipeline* pipeline;
  double most_bytes_per_ps;
  double bytes_per_ps = 0;
  const TransferGraph* graph = nullptr;
};

class FairShare {
 public:
  /// Gives a resource's bytes per picosecond.
  using Capacity = std::function<double(Resource)>;

  FairShare(const Paths& paths, Capacity capacity);

  /// Sets the rates. A resource counts as full within `tolerance`, so that near-equal ones take one round.
  void share(std::span<Claim> claims, double tolerance);
  /// Takes the rates as they are.
  void impose(std::span<const Claim> claims);

  // For the rates of the last call:
  std::span<const StageId> stages_in_use() const { return stages_in_use_; }
  std::span<const Resource> resources_in_use() const { return resources_in_use_; }
  double load(Resource resource) const { return resources_[resource].load; }
  /// After impose(): more than responses.
  bool carries_data(Resource resource) const { return resources_[resource].slope.data > 0; }
  /// Of the stage's busiest resource.
  double utilisation(StageId stage) const;

 private:
  /// How fast a load grows with the rates that are still rising.
  struct Slope {
    double data = 0;
    double responses = 0;
  };
  /// Whose rates can rise no further.
  enum class Stops : std::uint8_t { Nobody, Data, Everybody };
  struct StageState {
    Slope slope;
    Stops stops = Stops::Nobody;
    bool in_use = false;
  };
  struct ResourceState {
    double capacity = 0;
    double load = 0;
    Slope slope;
    Stops stops = Stops::Nobody;
    bool in_use = false;
  };

  void survey(std::span<const Claim> claims);
  void clear_slopes();
  void add_slope(const Pipeline& pipeline, double weight);
  void spread_slopes();
  double headroom() const;
  void raise(double step, double slack);
  bool is_stopped(const Pipeline& pipeline) const;

  const Paths& paths_;
  Capacity capacity_;
  std::vector<StageState> stages_;
  std::vector<ResourceState> resources_;
  std::vector<StageId> stages_in_use_;
  std::vector<Resource> resources_in_use_;
};

}  // namespace nvlsim
