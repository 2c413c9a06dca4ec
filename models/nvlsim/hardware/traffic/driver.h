#pragma once

#include <string>

#include "nvlsim/base/topology/routes.h"
#include "nvlsim/data/result/result.h"

namespace nvlsim {

/// Hears how the job ends. Devices run a window at a time, so calls may come slightly out of time order.
class JobControl {
 public:
  virtual ~JobControl() = default;
  virtual void finish(Time time) = 0;
  virtual void fail(Time time, const std::string& reason) = 0;
  /// Fails a job that is still running gpu.request_timeout after `time`.
  virtual void expect_end_after(Time time) = 0;
};

/// What gives the fabric its work.
class Driver {
 public:
  virtual ~Driver() = default;
  /// `time` lies at least a window ahead. `routes` are those that the work is planned for.
  virtual void start(Time time, const Routes& routes) = 0;
  /// From 0 to 1, for a progress bar.
  virtual double progress(Time now) const = 0;
  /// Adds what it knows to the result of a job that ended at `end`.
  virtual void report(Time end, Result& result) const = 0;
};

}  // namespace nvlsim
