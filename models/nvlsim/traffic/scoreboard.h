// Checks delivery from end to end. It labels each request as it leaves its source and ticks it off where it
// is served, and relies on nothing that the link layer counts.
#pragma once

#include <vector>

#include "nvlsim/core/ring.h"
#include "nvlsim/gpu/access.h"
#include "nvlsim/result/result.h"

namespace nvlsim {

/// Keeps three digits of each latency, in bounded memory.
class LatencyHistogram {
 public:
  void add(Time latency);
  std::optional<Latency> summary() const;

 private:
  static constexpr int kMantissaBits = 10;

  double quantile_ns(double share) const;
  [[gnu::noinline]] void make_bins(std::size_t count);

  std::vector<Count> bins_;
  Count count_ = 0;
  Uint128 sum_ = 0;
};

class Scoreboard final : public DeliveryObserver {
 public:
  Scoreboard(int endpoints, const MulticastGroups& groups);

  /// Only deliveries in this time count towards measured_flits().
  void measure_between(Time from, Time until);

  void on_issue(Packet& request, Time offered) override;
  void on_answer(const Packet& response) override;
  void on_delivery(DeviceId at, const Packet& packet, Time now) override;

  void foresee(const Packet& packet) const override;

  /// Whatever is still under way counts as lost.
  Integrity integrity() const;
  /// Without the accepted load, which needs to know the links.
  TrafficRecord traffic() const;
  Count measured_flits() const { return measured_flits_; }
  Time last_delivery() const { return last_delivery_; }

 private:
  struct Entry {
    Time offered;
    std::uint32_t digest;
    std::uint16_t deliveries_left;
    bool checks_content;
  };

  /// The last packet to arrive over a path. Paths that share a slot only miss each other's faults.
  struct PathSlot {
    std::uint64_t path = 0;
    std::uint64_t serial = 0;
  };

  struct OrderCheck {
    PathSlot* slot;
    PathSlot arrived;

    bool fails() const { return slot->serial > arrived.serial && slot->path == arrived.path; }
  };

  struct alignas(kCacheLineBytes) Origin {
    Ring<Entry> open;
    std::uint64_t oldest_serial = 0;
    std::uint32_t tidy_at_size = 0;
    std::vector<PathSlot> paths;
  };

  [[gnu::noinline]] void tidy(Origin& origin);
  Entry* find(const Tracer& tracer);
  void check_order(Origin& origin, DeviceId at, const Packet& packet);

  const MulticastGroups& groups_;
  std::vector<Origin> origins_;
  PathSlot no_path_;
  OrderCheck order_check_{&no_path_, {}};  // still to be made
  Integrity found_;
  Count delivered_ = 0;
  Count measured_flits_ = 0;
  Time measure_from_ = 0;
  Time measure_until_ = kNever;
  Time last_delivery_ = 0;
  LatencyHistogram latencies_;
};

}  // namespace nvlsim
