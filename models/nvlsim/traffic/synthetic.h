// Open-loop traffic: in each packet time a GPU offers a packet with the probability `load`. What the fabric
// does not take waits at the source, until the duration is over.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "nvlsim/core/random.h"
#include "nvlsim/gpu/endpoint.h"
#include "nvlsim/scenario/scenario.h"
#include "nvlsim/traffic/driver.h"
#include "nvlsim/traffic/scoreboard.h"

namespace nvlsim {

/// The flits that a GPU's NVLinks, or else its PCIe link, can send in a picosecond when healthy.
double flits_per_ps(const System& system, DeviceId gpu);

class SyntheticDriver final : public Driver, private Memory {
 public:
  SyntheticDriver(const Scenario& scenario, std::span<Endpoint* const> endpoints, Scoreboard& scoreboard,
                  JobControl& control);
  ~SyntheticDriver() override;

  void start(Time time) override;
  double progress(Time now) const override { return in_units(now - start_, traffic_.duration); }
  void report(Time end, Result& result) const override;

 private:
  class Generator;

  void serve(const Packet& request, Completer& completer, Time now) override;
  void settle(Time now);
  Time warm_up() const { return traffic_.duration / 10; }

  const SyntheticTraffic& traffic_;
  Scoreboard& scoreboard_;
  JobControl& control_;
  bool may_stall_;
  TabulatedGeometric idle_slots_;
  std::vector<std::unique_ptr<Generator>> generators_;
  double offering_flits_per_ps_ = 0;
  Time start_ = 0;
  /// Generators that are still running, and packets that are under way.
  std::int64_t unsettled_ = 0;
  Time last_settled_ = 0;
};

}  // namespace nvlsim
