// Measures synthetic traffic after its warm-up, in batches of equal time. Batches that are much longer than
// the queues' memory are nearly independent, so the scatter of their means gives intervals, and their drift
// shows a run that has not settled.
#pragma once

#include <array>

#include "nvlsim/data/scenario/scenario.h"
#include "nvlsim/hardware/traffic/latency_histogram.h"

namespace nvlsim {

class TrafficMeter {
 public:
  static constexpr int kBatches = 20;

  struct Batch {
    Count packets = 0;  // delivered in it
    Count amount = 0;   // their flits or, for a flow, their bytes
    Count timed = 0;    // offered in it
    double latency_ps = 0;
  };
  using Batches = std::array<Batch, kBatches>;

  /// `traffic` outlives it.
  explicit TrafficMeter(const SyntheticTraffic& traffic);

  /// That of a flow's first size; the others follow. A pattern's packets have 0.
  std::uint16_t label_of(std::size_t flow) const { return flows_[flow].first_label; }
  Time warm_up() const { return traffic_.duration / 10; }
  void start(Time time) { from_ = time + warm_up(); }

  void add_delivery(Time time, int flits) { count_delivery(all_, time, flits); }
  /// False if the packet was offered in the warm-up.
  bool add_latency(std::uint16_t label, Time offered, Time delivered) {
    if (label != 0) [[unlikely]]
      add_to_flow(label, offered, delivered);
    return count_latency(all_, offered, delivered);
  }

  /// `lags` says how far behind its offers each flow, or each GPU of a pattern, was at its end.
  void report(const Parameters& parameters, double capacity_flits_per_ps, std::span<const Time> lags,
              bool is_stationary, Result& result) const;

 private:
  struct Flow {
    std::uint16_t first_label;
    Batches batches{};
    LatencyHistogram latencies{8};
    Count bytes = 0;
    Time first_delivery = kNever;
    Time last_delivery = 0;
  };
  struct Label {
    std::size_t flow;
    int bytes;
  };

  Batch* batch_at(Batches& batches, Time time) const {
    if (time < from_ || time >= from_ + length_) return nullptr;
    return &batches[std::min(kBatches - 1,
                             static_cast<int>(static_cast<double>(time - from_) * batches_per_ps_))];
  }
  void count_delivery(Batches& batches, Time time, int amount) const {
    Batch* batch = batch_at(batches, time);
    if (batch == nullptr) return;
    ++batch->packets;
    batch->amount += amount;
  }
  bool count_latency(Batches& batches, Time offered, Time delivered) const {
    Batch* batch = batch_at(batches, offered);
    if (batch == nullptr) return false;
    ++batch->timed;
    batch->latency_ps += static_cast<double>(delivered - offered);
    return true;
  }
  [[gnu::noinline]] void add_to_flow(std::uint16_t label, Time offered, Time delivered);
  FlowRecord record_of(std::size_t number, Time lag) const;

  const SyntheticTraffic& traffic_;
  Time from_ = kNever;
  Time length_;
  double batches_per_ps_;
  Batches all_{};
  std::vector<Flow> flows_;
  std::vector<Label> labels_;
};

}  // namespace nvlsim
