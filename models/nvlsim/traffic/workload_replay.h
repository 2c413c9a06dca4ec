// Replays a workload over any transport. Each rank runs on its own, and meets the others only in its
// transfers.
#pragma once

#include <vector>

#include "nvlsim/traffic/driver.h"
#include "nvlsim/traffic/operation_clock.h"
#include "nvlsim/traffic/planner.h"

namespace nvlsim {

class WorkloadReplay final : public Driver, private TransportClient {
 public:
  WorkloadReplay(const Scenario& scenario, const Routes& healthy_routes, Transport& transport,
                 JobControl& control);

  void start(Time time) override;
  double progress(Time now) const override;
  void report(Time end, Result& result) const override;

 private:
  struct Rank {
    std::vector<std::uint32_t> unmet;  // for each step, how many that it comes after are still to finish
    std::vector<std::vector<std::uint32_t>> followers;
    std::size_t steps_left = 0;
    Time computing_until = 0;
    Time compute_time = 0;  // with overlapping steps counted once
    Time finished_at = 0;
    Time host_free_at = 0;
  };

  struct Call {
    std::shared_ptr<const Plan> plan;
    std::shared_ptr<Job> job;
    // By member:
    std::vector<std::uint32_t> steps;
    std::vector<Time> enqueued_at;

    std::size_t members_left = 0;
    OperationClock clock;
  };

  void begin_step(int rank, std::uint32_t step, Time now);
  void on_alarm(DeviceId member, std::uint32_t step, Time now) override;
  Call& call_of(std::uint32_t collective);
  Time host_time(const Collective& collective) const;
  void on_sent(const Job& job, Time from, Time until) override;
  void on_job_done(const Job& job, int position, Time now) override;
  Time record(std::uint32_t collective);
  void finish_step(int rank, std::uint32_t step, Time now);

  const CollectiveWork& work_;
  const Workload& workload_;
  const NcclParameters& nccl_;
  Time launch_time_;  // of each collective
  Time kernel_launch_time_;
  Time control_latency_;
  bool carries_data_;
  Planner planner_;
  Transport& transport_;
  JobControl& control_;

  Time start_ = 0;
  std::vector<Rank> ranks_;
  std::size_t ranks_left_ = 0;
  std::map<std::uint32_t, Call> calls_;  // those under way
  std::vector<std::pair<std::uint32_t, CollectiveRecord>> records_;
  double total_weight_ = 0;
  double finished_weight_ = 0;
};

}  // namespace nvlsim
