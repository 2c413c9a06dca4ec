// Runs a study as one Slurm job array. Task K of N runs `nvlsim sweep STUDY --part K/N`, and the work folder
// is all that the tasks and the submitter share.
#pragma once

#include <optional>
#include <string>

#include "nvlsim/tools/study/runner.h"

namespace nvlsim {

/// Throws InputError if Slurm is absent or says no.
class SlurmArray {
 public:
  SlurmArray(const Study& study, const WorkFolder& folder);

  /// Those that wait or run, from this process or from one that has gone.
  std::int64_t tasks_left() const;
  /// Submits the parts that hold these points, in as many tasks as the cluster allows. Returns the job's id.
  std::string submit(const std::vector<std::int64_t>& numbers, std::optional<std::int64_t> most_tasks) const;
  void wait(const StudyProgress& on_progress) const;

 private:
  const Study& study_;
  std::string folder_;
  std::string script_;
  std::string job_name_;
};

}  // namespace nvlsim
