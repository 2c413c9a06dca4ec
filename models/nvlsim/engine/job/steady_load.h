// A step's traffic, spread evenly over its time. The real ports count errors, warm up, recover and die under
// it, and nothing has to be done between two changes.
#pragma once

#include <functional>

#include "nvlsim/engine/flow/fluid_model.h"
#include "nvlsim/engine/job/fabric_state.h"

namespace nvlsim {

class SteadyLoad final : public FluidModel {
 public:
  SteadyLoad(const Scenario& scenario, FaultSchedule& schedule, RealPorts& ports);

  /// Told once for all that has changed at one instant. It has to set the load again.
  std::function<void(Time now)> on_change;

  /// It does this by itself before on_change.
  void look_again();
  const std::vector<PortId>& dead_links() const { return dead_links_; }
  /// But for the plan. A direction that is silent counts as sound.
  FabricState state(Time now) const;

  // Of the ports by which the step sends, those that are in service and:
  /// deliver next to nothing.
  std::vector<PortId> silent_ports(const StepProfile& step) const;
  /// are up, but let no packet through or poison its data.
  std::vector<PortId> stalled_ports(const StepProfile& step, Time now) const;
  std::vector<PortId> poisoning_ports(const StepProfile& step, Time now) const;

  void run(const StepProfile& step, Time now);
  /// Only these are loaded, as all else waits for them.
  void wait_for(const std::vector<PortId>& silent, Time now);
  void rest(Time now) { wait_for({}, now); }
  /// How many it has run, lost ones included.
  double steps(Time now) const { return earlier_steps_ + steps_of_profile(now); }

  /// With the replays that are to be expected.
  PortCounts counts(PortId port, Time now);
  /// Ends the faults on a link that is down, at `time` of the workload.
  void replace(PortId link, Time time, Time now);

  void set_workload_start(Time start) override;
  void set_format(PortId port, LineFormat format, Time now) override;
  void use_routes(const Routes& routes, Time now) override;
  Time next_due() const override { return std::min(links_.next_due(), changed_at_); }
  void step(Time now) override;
  Totals final_totals(Time now) override;
  CountSnapshot snapshot(Time now) const override;
  void describe(Result& /*result*/) const override {}

 private:
  template <class Wanted>
  std::vector<PortId> ports_of(const StepProfile& step, Wanted wanted) const;
  bool is_silent(PortId port) const;
  double steps_of_profile(Time now) const;
  void stop(Time now);
  std::vector<PortCounts> traffic(Time now) const;

  const Scenario& scenario_;
  const Topology& topology_;
  FaultSchedule& schedule_;
  RealPorts& ports_;
  Links links_;
  std::vector<PortId> dead_links_;
  std::vector<PortId> doubtful_;  // in service, and slowed or with a load that matters
  std::vector<PortId> loaded_;
  Time changed_at_ = kNever;

  // Before the present profile:
  std::vector<PortCounts> earlier_traffic_;
  double earlier_steps_ = 0;
  // With it:
  const StepProfile* profile_ = nullptr;
  double ended_steps_ = 0;
  Time running_since_ = kNever;
};

}  // namespace nvlsim
