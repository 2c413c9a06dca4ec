// What became of a long job's time.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "nvlsim/base/core/time.h"

namespace nvlsim {

/// All of the time that is not goodput. Unfinished is the part of a step in which the run ended.
enum class Loss : std::uint8_t { Checkpoints, LostWork, Restarts, Waiting, RunningSlowly, Unfinished };
const std::vector<std::string>& loss_names();

struct LongJobRecord {
  struct LostTime {
    Loss kind;
    std::string cause;  // as an event's
    Time time;
  };
  /// A state of the fabric in which the job ran.
  struct State {
    std::string cause;
    std::string fidelity;
    Time step_time;
    Time time;
  };
  struct Progress {
    Time time;
    double steps;
  };

  std::int64_t steps = 0;  // that were kept
  std::int64_t restarts = 0;
  std::int64_t checkpoints = 0;
  std::int64_t drains = 0;
  double goodput = 0;
  Time healthy_step = 0;
  std::vector<LostTime> losses;    // the largest first
  std::vector<State> states;       // in the order in which they came
  std::vector<Progress> progress;  // at each change but a checkpoint

  Time lost_to(Loss kind) const;
};

/// For a person: the goodput, and where the rest of `duration` went.
std::string summarize_job(const LongJobRecord& job, Time duration);

}  // namespace nvlsim
