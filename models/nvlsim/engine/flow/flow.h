// One pipeline while it is under way.
#pragma once

#include <memory>
#include <vector>

#include "nvlsim/engine/flow/timing.h"

namespace nvlsim {

/// By hop.
struct HopTimes {
  std::vector<Service> services;
  std::vector<Ending> endings;
  std::vector<double> backlogs_ps;  // what its receiver has yet to copy out

  double last_departure_ps() const;
};

/// A rating goes through all flows, so each holds what that needs of its pipeline.
struct Flow {
  const Job* job;
  Pipeline* pipeline;  // null once it has ended
  Time began;
  double lateness_ps;              // for how long a part of it could have been under way by then
  Time since;                      // when it was last rated
  double progress = 0;             // by then, from 0 to 1
  double entered = 0;              // into the ledger
  double duration_ps = 0;          // of all of it at its present rate; 0 while it stands still
  double fair_bytes_per_ps = 0;    // what its links would give it
  double byte_ps = 0;              // of a plain transfer, as in a Service
  Time unanswered_since = kNever;  // while its requests take longer than gpu.request_timeout
  double kernel_ps = 0;            // the least duration that its kernels allow
  double window_byte_ps = 0;       // the least that its open requests allow
  float crowd_share;               // of its time, by which a rating may be late; 0 unless its job is a crowd
  bool loads_gpu = false;
  bool is_too_far = false;  // for any answer to come in time
  bool knows_links = false;
  std::unique_ptr<HopTimes> times;  // a plain transfer needs none until it ends

  double progress_at(Time now) const {
    return duration_ps == 0 ? progress
                            : std::min(1.0, progress + static_cast<double>(now - since) / duration_ps);
  }
  /// At the present rate.
  void advance_to(double later_progress);
  /// Makes the endings, which suppose the present rate throughout, those of the rates that it really had.
  void finish();
};

}  // namespace nvlsim
