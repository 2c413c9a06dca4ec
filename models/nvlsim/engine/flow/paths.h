// Where sprayed bytes go. A path is a few stages, and a stage is the ports that share one hop of it. Stages
// are kept once, so the third of a million paths of 576 GPUs have little more than a thousand between them.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <ranges>
#include <span>
#include <unordered_map>
#include <vector>

#include "nvlsim/base/topology/multicast.h"

namespace nvlsim {

/// A port that sends or, numbered from after the last port, the adders of a switch.
using Resource = std::uint32_t;
using StageId = std::uint32_t;

struct Portion {
  Resource resource;
  double share;  // of a stream's packets; copies make a stage's shares add up to more than 1

  auto operator<=>(const Portion&) const = default;
};

struct Stage {
  std::vector<Portion> portions;
  int hops;  // one after another

  auto operator<=>(const Stage&) const = default;
};

/// From a member to all of a group, and back.
struct GroupPath {
  StageId up;
  StageId copies;
  StageId answers;
  StageId down;
  StageId adders;
};

/// Thrown where no route leads to a target.
struct Unreachable {
  DeviceId from;
  DeviceId target;
};

class Paths {
 public:
  explicit Paths(const Topology& topology) : topology_(topology) {}

  /// `routes` outlives its use. Stages keep their numbers.
  void use_routes(const Routes& routes);
  const Routes& routes() const { return *routes_; }

  using Rate = std::function<double(PortId)>;
  /// As adaptive spraying does in the long run: from now on a source loads each of its links in proportion to
  /// the slowest on the way from there. To be called again when a rate has changed.
  void steer_by(Rate rate);
  /// Grows whenever paths may have changed.
  std::uint64_t edition() const { return edition_; }

  /// It holds for this edition.
  const std::vector<StageId>& between(DeviceId source, DeviceId target);
  GroupPath to_group(DeviceId source, int group, const std::vector<DeviceId>& members);

  /// Throws Unreachable if there are none.
  std::vector<LocalPort> links_to_group(DeviceId source, const std::vector<DeviceId>& members) const;
  const std::vector<Branch>& branches(DeviceId device, int group, const std::vector<DeviceId>& members);

  const Stage& operator[](StageId stage) const { return *stages_[stage]; }
  std::size_t stage_count() const { return stages_.size(); }
  bool is_port(Resource resource) const { return resource < topology_.ports.size(); }
  std::size_t resource_count() const { return topology_.ports.size() + topology_.devices.size(); }

 private:
  /// The devices that a stream has reached, and the share of it at each.
  using Front = std::map<DeviceId, double>;
  using FrontId = std::uint32_t;
  struct Step {
    StageId stage;
    FrontId next;
  };
  // Shares of a multicast, by switch and by the trunk that they came by, if any, or the branch that they
  // take.
  using Inputs = std::map<std::pair<DeviceId, std::optional<LocalPort>>, double>;
  using Outputs = std::map<std::pair<DeviceId, const Branch*>, double>;
  struct Tree {
    StageId copies, answers, adders;
  };

  std::vector<StageId> find_path(DeviceId source, DeviceId target);
  Step first_step(DeviceId source, const std::vector<LocalPort>& links, std::span<const DeviceId> targets);
  double slowest_rate(PortId port, DeviceId target);
  Step step(FrontId front, DeviceId target);
  Step spread(const Front& front, const std::vector<const std::vector<LocalPort>*>& ways_out,
              DeviceId target);
  bool goes_on_from(DeviceId device, DeviceId target) const {
    return device != target && topology_.forwards(device);
  }
  Tree grow_tree(FrontId front, int group, const std::vector<DeviceId>& members);
  static void take_branches(std::ranges::subrange<Inputs::iterator> inputs,
                            const std::vector<Branch>& branches, Outputs& taken, double& additions);
  Inputs send_copies(const Outputs& taken, std::span<double> copies) const;

  StageId reversed(StageId stage);
  StageId keep(Stage stage);
  FrontId keep(Front front);

  const Topology& topology_;
  const Routes* routes_ = nullptr;
  Rate rate_;
  std::uint64_t edition_ = 0;
  std::map<Stage, StageId> stage_ids_;
  std::vector<const Stage*> stages_;
  std::map<Front, FrontId> front_ids_;
  std::vector<const Front*> fronts_;
  std::vector<std::vector<std::vector<StageId>>> paths_;  // of this edition, by source and target
  // For the present routes:
  std::map<std::pair<DeviceId, const Route*>, Step> first_steps_;
  std::unordered_map<std::uint64_t, Step> steps_;  // by front and target
  std::map<std::pair<FrontId, int>, Tree> trees_;
  std::map<std::pair<DeviceId, int>, Fork> forks_;
  std::map<std::pair<DeviceId, DeviceId>, double> slowest_rates_;  // from a switch to a target
};

}  // namespace nvlsim
