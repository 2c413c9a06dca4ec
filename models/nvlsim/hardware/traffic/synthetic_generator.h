// A pattern's traffic: in each packet time a GPU offers a packet with the probability `load`.
#pragma once

#include <memory>

#include "nvlsim/base/core/random.h"
#include "nvlsim/data/scenario/scenario.h"
#include "nvlsim/hardware/traffic/open_loop_generator.h"

namespace nvlsim {

class SyntheticGenerator final : public OpenLoopGenerator, private Sender, private AccessListener {
 public:
  /// `idle_slots` draws for the traffic's load, and outlives the generator.
  SyntheticGenerator(const sc_core::sc_module_name& name, const Scenario& scenario, Endpoint& gpu,
                     const TabulatedGeometric& idle_slots, Listener listener);

  bool sends() const override { return pattern_->sends(); }
  void start(Time now) override;
  void report_lags(std::span<Time> lags) const override { lags[index(next_.source)] = end_ - offered_; }

 private:
  void tick(Time now) override;
  void resume(Time now) override { tick(now); }
  void on_access_done(std::uint64_t cookie, Time now) override;

  void draw_next();
  [[gnu::noinline]] bool try_read(Time now);

  Packet next_;
  Time offered_ = 0;
  Time end_ = 0;
  std::int64_t slot_ = -1;
  std::int64_t end_slot_ = 0;
  SlotClock slots_;
  Random random_;
  unsigned address_stride_;
  bool is_read_ = false;
  bool awaits_read_ = false;
  int open_reads_ = 0;

  const SyntheticTraffic& traffic_;
  std::unique_ptr<TrafficPattern> pattern_;
  double slot_ps_;
  const TabulatedGeometric& idle_slots_;
};

}  // namespace nvlsim
