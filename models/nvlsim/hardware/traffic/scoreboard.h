// Checks delivery from end to end. The endpoints tell it of each request as it leaves its source and where it
// is served, and it relies on nothing that the link layer counts.
#pragma once

#include <vector>

#include "nvlsim/base/core/ring.h"
#include "nvlsim/data/result/result.h"
#include "nvlsim/hardware/gpu/delivery_log.h"
#include "nvlsim/hardware/traffic/traffic_meter.h"

namespace nvlsim {

class Scoreboard final : public DeliveryObserver {
 public:
  explicit Scoreboard(int endpoints) : origins_(endpoints) {}

  /// From now on `meter` hears of every delivery, and only packets offered after its warm-up are timed.
  void attach(TrafficMeter& meter) { meter_ = &meter; }

  void take(DeviceId endpoint, DeliveryRecords& records) override;
  /// Checks what it has taken. The figures below, and the meter's, go only as far as this has.
  void catch_up();

  /// Whatever is still under way counts as lost.
  Integrity integrity() const;
  /// Without the accepted load, which needs to know the links.
  TrafficRecord traffic() const;
  const LatencyHistogram& latencies() const { return latencies_; }
  Count delivered_flits() const { return delivered_flits_; }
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

  struct Inbox {
    DeviceId endpoint;
    DeliveryRecords records;
  };

  void check_all(DeviceId endpoint, const DeliveryRecords& records);
  void add_issues(Origin& origin, const Ring<Entry>& issues);
  void prefetch_for(const Tracer& tracer) const;
  void check(DeviceId at, const Delivery& delivery);
  void check_order(DeviceId at, const Delivery& delivery);
  Entry* find(const Tracer& tracer);

  Ring<Inbox> unchecked_;
  std::vector<Origin> origins_;
  Integrity found_;
  Count delivered_ = 0;
  Count delivered_flits_ = 0;
  TrafficMeter* meter_ = nullptr;
  Time last_delivery_ = 0;
  LatencyHistogram latencies_;
};

}  // namespace nvlsim
