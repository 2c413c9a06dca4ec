// Replays a workload over any transport. Each rank runs on its own, and meets the others only in its
// transfers. What concerns them all, it reports.
#pragma once

#include <map>
#include <vector>

#include "nvlsim/hardware/traffic/driver.h"
#include "nvlsim/hardware/traffic/operation_log.h"

namespace nvlsim {

class WorkloadReplay final : public Driver, private TransportClient {
 public:
  WorkloadReplay(const Scenario& scenario, Transport& transport, JobControl& control);

  void start(Time time, const Routes& routes) override;
  double progress(Time /*now*/) const override { return log_.progress(); }
  void report(Time end, Result& result) const override;

 private:
  struct Call {
    std::uint32_t step;
    Time enqueued_at;
  };

  struct Rank {
    std::vector<std::uint32_t> unmet;  // for each step, how many that it comes after are still to finish
    std::vector<std::vector<std::uint32_t>> followers;
    std::size_t steps_left = 0;
    Time computing_until = 0;
    Time compute_time = 0;  // with overlapping steps counted once
    Time finished_at = 0;
    Time host_free_at = 0;
    std::map<std::uint32_t, Call> calls;  // those under way, by collective
  };

  void begin_step(int rank, std::uint32_t step, Time now);
  void on_alarm(DeviceId member, std::uint32_t step, Time now) override;
  Time launch_time(std::uint32_t collective) {
    return workload_.single_kernel ? 0 : jobs_.launch_time(collective);
  }
  Time host_time(const Collective& collective) const;
  void on_sent(const Job& job, Time from, Time until) override { log_.on_sent(job.id, from, until); }
  void on_job_done(const Job& job, int position, Time now) override;
  void finish_own_step(int rank, std::uint32_t step, Time now);
  bool finish_step(int rank, std::uint32_t step, Time now);
  // In reports:
  void release_all(std::uint32_t step, Time time);
  void on_rank_done(Time now);

  const CollectiveWork& work_;
  const Workload& workload_;
  const NcclParameters& nccl_;
  Time kernel_launch_time_;
  Time control_latency_;
  Transport& transport_;
  JobControl& control_;
  JobTable jobs_;
  OperationLog log_;

  Time start_ = 0;
  std::vector<Rank> ranks_;
  std::size_t ranks_left_ = 0;
  Time last_rank_done_ = 0;
};

}  // namespace nvlsim
