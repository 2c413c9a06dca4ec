#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "nvlsim/hardware/traffic/planner.h"

namespace nvlsim {

/// The plan and the buffers of each collective under way. Every member would work out the same, so the first
/// to ask does it for all, and nothing that anybody gets depends on who that is. Any thread may call it.
class JobTable {
 public:
  struct Entry {
    std::shared_ptr<const Plan> plan;
    std::shared_ptr<Job> job;

    int gpus() const { return static_cast<int>(plan->graph.members.size()) - plan->graph.relays; }
  };

  JobTable(const Scenario& scenario, const Transport& transport);

  /// Before all else.
  void plan_for(const Routes& routes) { planner_.emplace(system_, work_, routes); }
  Time launch_time(std::uint32_t collective);
  Entry open(std::uint32_t collective);
  void close(std::uint32_t collective);

 private:
  const System& system_;
  const CollectiveWork& work_;
  bool carries_data_;
  const Transport& transport_;
  std::mutex mutex_;
  std::optional<Planner> planner_;
  std::map<std::uint32_t, Entry> entries_;
};

}  // namespace nvlsim
