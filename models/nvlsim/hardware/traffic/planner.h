#pragma once

#include <map>
#include <memory>

#include "nvlsim/base/topology/routes.h"
#include "nvlsim/data/scenario/scenario.h"
#include "nvlsim/hardware/traffic/algorithms.h"
#include "nvlsim/hardware/traffic/library_choice.h"

namespace nvlsim {

struct Plan {
  std::string algorithm;  // one of algorithm_names(), or "direct"
  std::string
      protocol;  // NCCL's; "pull" or "push"; "one_sided" or "two_sided"; or "ce" or "sm" for a plain copy
  TransferGraph graph;
  BufferLayout layout;
  std::int64_t relay_bytes = 0;  // of host memory, where transfers are staged
};

/// A multicast group for as many of the workload's groups as the switches can hold, under the same numbers.
MulticastGroups multicast_groups(const Scenario& scenario);

/// Picks an algorithm and a protocol for each collective and lays it over the machine. A collective that
/// lacks the algorithm that was asked for goes by ring, and its plan says so.
class Planner {
 public:
  /// `routes` are those with which the job starts.
  Planner(const System& system, const CollectiveWork& work, Routes routes);

  std::shared_ptr<const Plan> plan(const Collective& collective);
  /// From the collective's turn in a stream until its kernel moves data.
  Time launch_time(const Collective& collective);
  /// Whether the two, of one workload, lay out all of it in the same way.
  bool plans_like(Planner& other);

 private:
  Plan make_plan(const Collective& collective);
  struct Group {
    Rings rings;
    int channels;
    GroupTopology group_topology;
  };

  std::optional<LibraryChoice> library_choice(const Collective& collective);
  Time staging_time(const Collective& collective, LibraryChoice choice) const;
  void plan_inference(const Collective& collective, LibraryChoice choice, Plan& plan) const;
  void plan_sends(const Collective& collective, Plan& plan) const;
  void plan_collective(const Collective& collective, Plan& plan);
  const Group& group_of(std::uint32_t number);
  Choice choice_for(const Collective& collective);
  /// None where there is no way.
  std::optional<LinkKind> first_link(DeviceId from, DeviceId to) const;
  bool is_switched(const std::vector<DeviceId>& members) const;
  bool is_fully_linked(const std::vector<DeviceId>& members) const;
  void stage_through_host(Plan& plan) const;

  const System& system_;
  const CollectiveWork& work_;
  Routes routes_;
  Protocol protocol_;  // the one that was asked for, or else the workload's own
  std::map<std::uint32_t, Group> groups_;
  std::map<std::tuple<CollectiveKind, std::int64_t, std::uint32_t, int, KernelKind, std::int64_t>,
           std::shared_ptr<const Plan>>
      recent_;
  std::size_t recent_transfers_ = 0;
};

}  // namespace nvlsim
