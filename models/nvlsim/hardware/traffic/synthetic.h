// Gives every GPU a generator of synthetic traffic, and ends the job when all their packets have ended.
#pragma once

#include <span>
#include <vector>

#include "nvlsim/base/core/random.h"
#include "nvlsim/hardware/traffic/driver.h"
#include "nvlsim/hardware/traffic/open_loop_generator.h"
#include "nvlsim/hardware/traffic/scoreboard.h"

namespace nvlsim {

class SyntheticDriver final : public Driver {
 public:
  SyntheticDriver(const Scenario& scenario, std::span<Endpoint* const> endpoints, Scoreboard& scoreboard,
                  JobControl& control);

  void start(Time time, const Routes& routes) override;
  double progress(Time now) const override { return in_units(now - start_, traffic_.duration); }
  void report(Time end, Result& result) const override;

 private:
  void on_report(const GeneratorReport& report);

  const Scenario& scenario_;
  const SyntheticTraffic& traffic_;
  std::span<Endpoint* const> gpus_;
  std::vector<OpenLoopGenerator*> generators_;
  TrafficMeter meter_;
  JobControl& control_;
  bool may_stall_;
  TabulatedGeometric idle_slots_;
  Time start_ = 0;
  std::size_t stopped_generators_ = 0;
  std::int64_t packets_under_way_ = 0;
  Time last_event_ = 0;
};

}  // namespace nvlsim
