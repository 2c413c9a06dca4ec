// Whatever loads the links in place of frames. It needs no kernel.
//
//   for (Time now = model.next_due(); now != kNever; now = model.next_due()) model.step(now);
#pragma once

#include <vector>

#include "nvlsim/base/topology/routes.h"
#include "nvlsim/data/result/result.h"
#include "nvlsim/engine/flow/links.h"
#include "nvlsim/engine/flow/pipeline.h"

namespace nvlsim {

class FluidModel {
 public:
  virtual ~FluidModel() = default;

  // News from the fabric.
  virtual void set_workload_start(Time start) = 0;
  virtual void set_format(PortId port, LineFormat format, Time now) = 0;
  virtual void use_routes(const Routes& routes, Time now) = 0;

  virtual Time next_due() const = 0;
  /// Does one thing that is due at the time that next_due() gave.
  virtual void step(Time now) = 0;
  /// It can take no step until somebody outside the kernel has measured a situation for it.
  virtual bool awaits_measurement() const { return false; }

  struct Totals {
    std::vector<PortCounts> ports;
    ByteCounts delivered;
  };
  /// What has gone by until `now`, which ends the run.
  virtual Totals final_totals(Time now) = 0;

  /// By port. The replays are drawn only for the final totals.
  struct CountSnapshot {
    std::vector<PortCounts> ports;
    std::vector<Links::Expected> expected;
    std::optional<double> steps;  // of a long job
  };
  /// What has gone by until `now`. Looking changes nothing.
  virtual CountSnapshot snapshot(Time now) const = 0;

  /// Adds what is particular to the level.
  virtual void describe(Result& result) const = 0;
};

}  // namespace nvlsim
