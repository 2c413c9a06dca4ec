// Gives every GPU a generator of synthetic traffic, and ends the job when all their packets have ended.
#pragma once

#include <span>
#include <vector>

#include "nvlsim/hardware/traffic/driver.h"
#include "nvlsim/hardware/traffic/scoreboard.h"
#include "nvlsim/hardware/traffic/synthetic_generator.h"

namespace nvlsim {

class SyntheticDriver final : public Driver {
 public:
  SyntheticDriver(const Scenario& scenario, std::span<Endpoint* const> endpoints, Scoreboard& scoreboard,
                  JobControl& control);

  void start(Time time) override;
  double progress(Time now) const override { return in_units(now - start_, traffic_.duration); }
  void report(Time end, Result& result) const override;

 private:
  void on_report(const GeneratorReport& report);
  Time warm_up() const { return traffic_.duration / 10; }

  const System& system_;
  const SyntheticTraffic& traffic_;
  std::span<Endpoint* const> gpus_;
  std::vector<SyntheticGenerator*> generators_;
  Scoreboard& scoreboard_;
  JobControl& control_;
  bool may_stall_;
  TabulatedGeometric idle_slots_;
  Time start_ = 0;
  std::size_t stopped_generators_ = 0;
  std::int64_t packets_under_way_ = 0;
  Time last_event_ = 0;
};

}  // namespace nvlsim
