// How load, cooling, seating and cable set the margins of one direction's lanes, and so their bit error
// rates. It is a first-order thermal model on top of the channel's budget; every constant is assumed.
//
//   if (heat.follow(busy_ps, now)) channel.set_heat_bers(heat.reading().bers, now);
//   wake_at(heat.next_due());
#pragma once

#include <vector>

#include "nvlsim/base/core/parameters.h"
#include "nvlsim/base/core/random.h"
#include "nvlsim/base/protocol/channel_budget.h"
#include "nvlsim/data/faults/channel_faults.h"

namespace nvlsim {

/// How a link is fitted and cooled, from `from` until the next.
struct Fitting {
  Time from;
  std::array<double, kMaxLanes> gap_mm{};
  double cable_m = 0;  // 0 for the link's own
  double efficiency = 1;
  double coolant_c;
};

struct HeatReading {
  double celsius;
  double margin_db;  // of the worst lane
  LaneRates bers;    // beyond that of the channel when it is idle and sound
};

class LaneHeat {
 public:
  /// The first of `fittings` is from kBoot. The link begins idle, and as warm as that leaves it.
  LaneHeat(const Parameters& parameters, const LinkParameters& link, std::vector<Fitting> fittings,
           Random random);

  void set_workload_start(Time start) { start_ = followed_until_ = start; }
  /// Takes the fittings of `other`, which are the same until now.
  void refit(const LaneHeat& other) { fittings_ = other.fittings_; }
  /// Goes on to `now`. `busy_ps` is how long the link has sent since the last call, in its busier direction
  /// and at its full rate. True if a bit error rate has changed.
  bool follow(double busy_ps, Time now);
  /// The load changes at `now`, and the next call of follow() is due at `due`. Returns when it is due
  /// instead. A link that had settled skips to `now`, so that its rest does not dilute the new load.
  Time on_load_change(Time due, Time now);

  /// How often to call follow() while the load or the temperature moves. It is at least a window.
  Time interval() const { return interval_; }
  /// When to call it next if the load stays as it was; kNever once nothing more will change.
  Time next_due() const;

  const HeatReading& reading() const { return reading_; }
  /// Of any lane, fitting and load.
  double worst_ber() const;

 private:
  double steady_celsius(const Fitting& fitting, double load) const;
  double margin_db(const Fitting& fitting, int lane, double celsius) const;
  Time next_fitting() const;
  bool take_reading();

  const HeatParameters* heat_;
  ChannelBudget budget_;
  Time interval_;
  std::vector<Fitting> fittings_;
  std::vector<double> offsets_db_;  // by lane
  std::vector<double> margins_db_;
  std::size_t fitting_ = 0;
  Time start_ = kNever;
  Time followed_until_ = kNever;
  double load_ = 0;
  HeatReading reading_{};
};

}  // namespace nvlsim
