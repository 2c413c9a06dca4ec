#include "nvlsim/hardware/traffic/job_table.h"

#include "nvlsim/hardware/traffic/job_data.h"

namespace nvlsim {

JobTable::JobTable(const Scenario& scenario, const Transport& transport)
    : system_(scenario.system),
      work_(std::get<CollectiveWork>(scenario.work)),
      carries_data_(scenario.fidelity == Fidelity::Bit),
      transport_(transport) {}

Time JobTable::launch_time(std::uint32_t collective) {
  const std::scoped_lock lock(mutex_);
  return planner_->launch_time(work_.workload.collectives[collective]);
}

JobTable::Entry JobTable::open(std::uint32_t collective) {
  const std::scoped_lock lock(mutex_);
  Entry& entry = entries_[collective];
  if (entry.job) return entry;
  entry.plan = planner_->plan(work_.workload.collectives[collective]);
  entry.job = std::make_shared<Job>(Job{.id = collective, .graph = {entry.plan, &entry.plan->graph}});
  if (carries_data_) fill_buffers(*entry.job, *entry.plan);
  transport_.prepare(*entry.job);
  return entry;
}

void JobTable::close(std::uint32_t collective) {
  const std::scoped_lock lock(mutex_);
  entries_.erase(collective);
}

}  // namespace nvlsim
