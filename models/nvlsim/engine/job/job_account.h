// A long job's progress, and what each stretch of its time went to. It knows nothing of the fabric.
//
//   account.work(now, step_time, cause);   // until now, since the last call
//   account.pause(later, Loss::Checkpoints, "");
//   account.keep_work();
#pragma once

#include <map>
#include <string>

#include "nvlsim/data/result/job_record.h"

namespace nvlsim {

class JobAccount {
 public:
  /// Times count from the job's start.
  explicit JobAccount(Time healthy_step) : healthy_step_(healthy_step) {}

  /// `step_time` is kNever for a job that is stuck. `cause` is why it is not the healthy one.
  void work(Time until, Time step_time, const std::string& cause);
  void pause(Time until, Loss kind, const std::string& cause);

  /// At this pace, the end of the first step by which it has worked for `interval` since the last checkpoint.
  Time checkpoint_due(Time interval, Time step_time) const;
  /// A checkpoint is complete.
  void keep_work();
  void lose_work(const std::string& cause);

  Time now() const { return now_; }
  /// With those that no checkpoint holds yet.
  double steps() const { return static_cast<double>(kept_steps_) + open_steps_; }
  /// Keeps the whole steps, and fills in the steps, the goodput and the losses.
  void close(LongJobRecord& record);

 private:
  double whole_open_steps() const;

  Time healthy_step_;
  Time now_ = 0;
  std::int64_t kept_steps_ = 0;
  std::map<std::pair<Loss, std::string>, Time> losses_;
  // Since the last checkpoint or failure:
  double open_steps_ = 0;
  Time open_time_ = 0;
  std::map<std::string, double> open_slowness_ps_;  // by cause
};

}  // namespace nvlsim
