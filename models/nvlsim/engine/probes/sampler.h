// Reads the ports at each interval of a run. It makes no kernel event and draws from none of the model's
// random streams, so neither times nor final counts depend on it.
#pragma once

#include <memory>

#include "nvlsim/engine/fabric/fabric.h"
#include "nvlsim/engine/probes/reading_plan.h"

namespace nvlsim {

class Sampler {
 public:
  /// `flows` is null at the levels that have frames. Throws InputError if the samples are bound to be too
  /// many.
  Sampler(const Scenario& scenario, Fabric& fabric, const FluidModel* flows);
  ~Sampler();

  /// Throws InputError if the sampler has halted the kernel, because the samples became too many.
  void refuse_overrun() const;
  /// Takes the samples that fell due after the last device went to sleep. Throws InputError likewise.
  void catch_up();
  /// Ends with the ports as they are at `reading_time`, and what the flow level has `added` to their counts.
  Samples finish(Time reading_time, std::span<const PortCounts> added);

 private:
  class PortLog;

  /// False if that would be too many.
  bool take();
  /// The share of these flits that a link could send from each reading to the next, or to the end.
  std::vector<double> room_for(Count flits, PortId port, std::span<const Time> times, Time end) const;

  const Scenario& scenario_;
  Fabric& fabric_;
  const FluidModel* flows_;
  std::vector<std::unique_ptr<PortLog>> logs_;  // by port
  std::optional<ReadingPlan> plan_;
  std::vector<Time> times_;
  std::vector<double> steps_;
  std::int64_t readings_ = 0;
  bool overrun_ = false;
};

}  // namespace nvlsim
