#pragma once

#include <map>
#include <optional>
#include <vector>

#include "nvlsim/data/result/result.h"
#include "nvlsim/hardware/traffic/job_table.h"
#include "nvlsim/hardware/traffic/operation_clock.h"

namespace nvlsim {

/// A workload's book-keeping: puts together what the members report into a record of each collective.
class OperationLog {
 public:
  OperationLog(const Workload& workload, JobTable& jobs, Transport& transport);

  void on_join(std::uint32_t collective, Time now, Time launch_time);
  void on_sent(std::uint32_t collective, Time from, Time until);
  /// Once this is the last member's, returns when all were done.
  std::optional<Time> on_done(std::uint32_t collective, Time now);

  double progress() const;
  /// With the times counted from `start`.
  void report(Time start, Result& result) const;

 private:
  struct Open {
    JobTable::Entry entry;
    int members_left;
    OperationClock clock;
  };

  void record(std::uint32_t collective, const Open& operation);

  const Workload& workload_;
  JobTable& jobs_;
  Transport& transport_;
  std::map<std::uint32_t, Open> open_;
  std::vector<std::pair<std::uint32_t, CollectiveRecord>> records_;
  double total_weight_ = 0;
  double finished_weight_ = 0;
};

}  // namespace nvlsim
