// Open-loop traffic: in each packet time a GPU offers a packet with the probability `load`. What the fabric
// does not take waits at the source, until the duration is over.
#pragma once

#include <functional>
#include <memory>

#include "nvlsim/base/core/random.h"
#include "nvlsim/data/scenario/scenario.h"
#include "nvlsim/hardware/gpu/endpoint.h"

namespace nvlsim {

/// The flits that a GPU's NVLinks, or else its PCIe link, can send in a picosecond when healthy.
double flits_per_ps(const System& system, DeviceId gpu);
/// What packets of so many flits in all count for in a load: their data, and the link's headers.
double flits_of_load(const Parameters& parameters, Count packets, Count buffer_flits);

/// What a generator that has stopped offering has seen since its last report.
struct GeneratorReport {
  bool is_first = true;
  std::int64_t packets_under_way = 0;  // those that it has sent, less those that have ended at its GPU
  Time last_event = 0;
};

class SyntheticGenerator final : public sc_core::sc_module,
                                 private Pacer,
                                 private Sender,
                                 private AccessListener,
                                 private Memory,
                                 private MessageQueue {
 public:
  using Listener = std::function<void(const GeneratorReport&)>;

  /// `idle_slots` draws for the traffic's load, and outlives the generator.
  SyntheticGenerator(const sc_core::sc_module_name& name, const Scenario& scenario, Endpoint& gpu,
                     const TabulatedGeometric& idle_slots, Listener listener);

  bool sends() const { return pattern_->sends(); }
  /// From within the GPU's core.
  void start(Time now);

 private:
  void tick(Time now) override;
  void resume(Time now) override { tick(now); }
  void on_access_done(std::uint64_t cookie, Time now) override;
  void serve(const Packet& request, Completer& completer, Time now) override;
  void deliver() override;

  void draw_next();
  bool try_write(Time now);
  [[gnu::noinline]] bool try_read(Time now);
  void count_ended(Time now);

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
  bool has_stopped_ = false;
  int open_reads_ = 0;
  GeneratorReport report_;

  const SyntheticTraffic& traffic_;
  Endpoint& gpu_;
  std::unique_ptr<TrafficPattern> pattern_;
  double slot_ps_;
  const TabulatedGeometric& idle_slots_;
  Listener listener_;
};

}  // namespace nvlsim
