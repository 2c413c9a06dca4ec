// Max-min fairness by progressive filling: all rates rise together, and each stops when a resource that it
// needs is full. A claim is looked at when it begins to rise and when it stops, however many rounds there
// are.
#pragma once

#include <span>
#include <vector>

#include "nvlsim/engine/flow/pipeline.h"
#include "nvlsim/engine/flow/resource_classes.h"

namespace nvlsim {

/// Rates count the payload of a pipeline's longest transfer.
struct Claim {
  const Pipeline* pipeline;  // that has been laid
  double most_bytes_per_ps;
  double bytes_per_ps = 0;
  const TransferGraph* graph = nullptr;
  // The pipeline's, at hand for the passes over a crowd:
  std::span<const Leg> legs = pipeline->legs;
  double bytes = pipeline->bytes;
};

class FairShare {
 public:
  FairShare(const Paths& paths, ResourceClasses::Capacity capacity);

  void on_capacities_changed() { classes_.clear(); }
  /// Sets the rates. A resource counts as full within `tolerance`, so that near-equal ones take one round.
  void share(std::span<Claim> claims, double tolerance);
  /// Takes the rates as they are.
  void impose(std::span<const Claim> claims);

  // For the rates of the last call:
  std::span<const StageId> stages_in_use() const { return stages_in_use_; }
  std::vector<Resource> resources_in_use() const;
  double load(Resource resource) const { return resources_[classes_.of(resource)].load; }
  /// After impose(): more than responses.
  bool carries_data(Resource resource) const { return resources_[classes_.of(resource)].data_slope > 0; }
  /// After share(): data cross some stage more than once.
  bool has_shared_stage() const;
  /// Of the stage's busiest resource.
  double utilisation(StageId stage) const;

 private:
  /// How fast a load grows with the rates that are still rising.
  struct Slope {
    double value = 0;
    std::uint32_t legs = 0;
  };
  struct StageState {
    Slope data;
    Slope responses;
    std::span<const ResourceClasses::Share> shares;
    // In senders_:
    std::uint32_t first_sender = 0;
    std::uint32_t end_of_senders = 0;
    bool stops_responses = false;
    bool in_use = false;
    bool has_changed = false;

    Slope& slope_of(const Leg& leg) { return leg.is_response ? responses : data; }
  };
  /// Of each resource in a class.
  struct ResourceState {
    double load = 0;
    double level = 0;  // at which it had that load
    double data_slope = 0;
    double slope = 0;
    std::uint32_t position = 0;  // in classes_in_use_
    bool is_full = false;
    bool has_changed = false;
  };

  template <class WeightOf>
  void survey(std::span<const Claim> claims, WeightOf weight_of);
  void survey_resources();
  void list_senders(std::span<const Claim> claims);
  bool fill(ClassId id, std::span<Claim> claims);
  void stop_senders(std::span<Claim> claims, const StageState& stage);
  double least_limit_of_rising(std::span<const Claim> claims) const;
  double stop_limited(std::span<Claim> claims, double reach);
  void stop_unanswered(std::span<Claim> claims);
  void stop(std::span<Claim> claims, std::uint32_t number);
  void follow_changes();
  void update(ClassId id);

  const Paths& paths_;
  ResourceClasses classes_;
  std::vector<StageState> stages_;
  std::vector<ResourceState> resources_;                            // by class
  std::vector<std::vector<std::pair<StageId, double>>> stages_of_;  // by class, with its shares of them
  std::vector<StageId> stages_in_use_;
  std::vector<ClassId> classes_in_use_;
  std::vector<double> full_levels_;  // of those, at their present slopes

  // While the rates rise:
  double level_ = 0;
  std::size_t rising_ = 0;
  std::vector<std::uint8_t> is_rising_;  // by claim
  std::vector<std::uint32_t> senders_;   // the claims that send data over each stage
  std::vector<StageId> changed_stages_;
  std::vector<ClassId> changed_classes_;
};

}  // namespace nvlsim
