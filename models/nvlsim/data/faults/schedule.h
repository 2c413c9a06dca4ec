// The faults of one run, laid out in time: those that come again or at random have become single episodes.
// Its times count from the start of the workload.
#pragma once

#include <deque>
#include <optional>
#include <span>
#include <string_view>

#include "nvlsim/base/core/set_of.h"
#include "nvlsim/data/faults/fault.h"
#include "nvlsim/data/faults/heat.h"

namespace nvlsim {

/// One stretch of a fault at one place.
struct Episode {
  const Fault* fault;
  std::string_view target;
  std::span<const PortId> channels;
  std::span<const DeviceId> devices;
  Time at;
  Time until;

  FaultKind kind() const { return fault->kind; }
  bool sets_margins() const {
    return kind() == FaultKind::Seating || kind() == FaultKind::Cable || kind() == FaultKind::Cooling;
  }
  bool is_wiring() const {
    return SetOf{FaultKind::Skew, FaultKind::Polarity, FaultKind::Reversal, FaultKind::RateLimit}.has(kind());
  }
  /// It takes away the signal of a lane, or of all.
  bool takes_lanes_away() const {
    using enum FaultKind;
    return SetOf{LaneDown, LaneStuck, LinkDown, SwitchDown, GpuDown}.has(kind());
  }
  /// When its links show it.
  Time onset() const { return later_by(at, fault->linger); }
  bool holds_at(Time time) const { return at <= time && time < until; }
  /// As an event's cause gives it: "ber gpu0.link3.rx".
  std::string name() const;
};

class FaultSchedule {
 public:
  enum class Heats : std::uint8_t { NamedLinks, AllLinks };

  /// The first three outlive it.
  FaultSchedule(const std::vector<Fault>& faults, const Topology& topology, const Parameters& parameters,
                std::uint64_t seed, Heats heats = Heats::NamedLinks);
  FaultSchedule(const FaultSchedule&) = delete;
  FaultSchedule& operator=(const FaultSchedule&) = delete;

  /// By their beginnings.
  const std::vector<Episode>& episodes() const { return episodes_; }
  const std::vector<const Episode*>& episodes_into(PortId receiver) const { return into_[index(receiver)]; }
  /// The same, less most of those that were over by `from`. The last to have ended is among them.
  std::span<const Episode* const> episodes_into(PortId receiver, Time from) const;

  /// What the schedule, on top of the healthy error rate, means for the channel into `receiver`.
  ChannelFaults channel(PortId receiver, double healthy_ber) const;
  /// None for a channel whose temperature is not followed.
  std::optional<LaneHeat> heat(PortId receiver) const;

  /// The port's link is replaced at `time`, which ends what it suffers from then. The board's wiring stays.
  void cure(PortId port, Time time);
  /// What begins or holds from `from` until `until`, but for wiring and margins, with `from` as time 0.
  std::vector<Fault> excerpt(Time from, Time until) const;

 private:
  void add_episodes(const Fault& fault);
  void list_ends(PortId receiver);

  const Topology& topology_;
  const Parameters& parameters_;
  std::uint64_t seed_;
  Heats heats_;
  std::vector<Episode> episodes_;
  std::deque<Episode> cured_;  // each takes the place of one of those, on one channel
  // By port:
  std::vector<std::vector<const Episode*>> into_;
  std::vector<std::vector<Time>> latest_ends_;  // of each of those and all before it
};

}  // namespace nvlsim
