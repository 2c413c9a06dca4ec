// The user's flows from one GPU. Each has a queue of its own, and its bursts come as a Poisson process.
#pragma once

#include <deque>
#include <random>

#include "nvlsim/hardware/traffic/open_loop_generator.h"
#include "nvlsim/hardware/traffic/traffic_meter.h"

namespace nvlsim {

class FlowGenerator final : public OpenLoopGenerator {
 public:
  FlowGenerator(const sc_core::sc_module_name& name, const Scenario& scenario, Endpoint& gpu,
                const TrafficMeter& meter, Listener listener);

  bool sends() const override { return !queues_.empty(); }
  void start(Time now) override;
  void report_lags(std::span<Time> lags) const override;

 private:
  class Queue final : private Sender {
   public:
    Queue(FlowGenerator& generator, const Scenario& scenario, std::size_t number, std::uint16_t label);

    void start(Time now, Time end);
    /// Sends what has been offered by now, as far as there is room.
    void serve(Time now);
    Time due() const { return is_waiting_ || offered_ >= end_ ? kNever : offered_; }
    void report_lag(std::span<Time> lags) const { lags[number_] = std::max<Time>(0, end_ - offered_); }

   private:
    void resume(Time now) override;
    void draw_next();

    FlowGenerator& generator_;
    std::size_t number_;
    const TrafficFlow& flow_;
    std::uint16_t first_label_;
    Random random_;
    double burst_interval_ps_;
    std::discrete_distribution<int> sizes_;
    std::uint64_t address_ = 0;
    int size_ = 0;
    Packet next_;
    Time offered_ = 0;
    Time end_ = 0;
    int left_in_burst_ = 0;
    bool is_waiting_ = false;
  };

  void tick(Time now) override;

  Time duration_;
  Time end_ = 0;
  std::deque<Queue> queues_;
};

}  // namespace nvlsim
