// Checks delivery from end to end. The endpoints tell it of each request as it leaves its source and where it
// is served, and it relies on nothing that the link layer counts.
#pragma once

#include <vector>

#include "nvlsim/base/core/ring.h"
#include "nvlsim/data/result/result.h"
#include "nvlsim/hardware/gpu/delivery_log.h"

namespace nvlsim {

/// Keeps three digits of each latency, in bounded memory.
class LatencyHistogram {
 public:
  struct Bin {
    Time latency;
    Count packets;
  };

  void add(Time latency, Count packets = 1);
  /// Those that are not empty, ascending.
  std::vector<Bin> bins() const;
  std::optional<Latency> summary() const;

 private:
  static constexpr int kMantissaBits = 10;

  static Time middle_of(std::size_t bin);
  double quantile_ns(double share) const;
  [[gnu::noinline]] void make_bins(std::size_t count);

  std::vector<Count> bins_;
  Count count_ = 0;
  Uint128 sum_ = 0;
};

class Scoreboard final : public DeliveryObserver {
 public:
  explicit Scoreboard(int endpoints) : origins_(endpoints) {}

  /// Only deliveries in this time count towards measured_flits().
  void measure_between(Time from, Time until);

  void take(DeviceId endpoint, const DeliveryRecords& records) override;

  /// Whatever is still under way counts as lost.
  Integrity integrity() const;
  /// Without the accepted load, which needs to know the links.
  TrafficRecord traffic() const;
  const LatencyHistogram& latencies() const { return latencies_; }
  Count measured_packets() const { return measured_packets_; }
  Count measured_flits() const { return measured_flits_; }
  Time last_delivery() const { return last_delivery_; }

 private:
  /// Its `deliveries` are those still to come.
  using Entry = DeliveryRecords::Issue;
  using Delivery = DeliveryRecords::Delivery;

  /// The last packet to arrive over a path. Paths that share a slot only miss each other's faults.
  struct PathSlot {
    std::uint64_t path = 0;
    std::uint64_t serial = 0;
  };

  struct alignas(kCacheLineBytes) Origin {
    Ring<Entry> open;
    std::uint64_t oldest_serial = 0;
    std::vector<PathSlot> paths;
  };

  void add_issues(Origin& origin, const Ring<Entry>& issues);
  void prefetch_for(const Tracer& tracer) const;
  void check(DeviceId at, const Delivery& delivery);
  void check_order(DeviceId at, const Delivery& delivery);
  Entry* find(const Tracer& tracer);

  std::vector<Origin> origins_;
  Integrity found_;
  Count delivered_ = 0;
  Count measured_packets_ = 0;
  Count measured_flits_ = 0;
  Time measure_from_ = 0;
  Time measure_until_ = kNever;
  Time last_delivery_ = 0;
  LatencyHistogram latencies_;
};

}  // namespace nvlsim
