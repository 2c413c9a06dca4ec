// Faults as a file gives them. docs/faults.md describes the file; schedule.h lays them out in time.
#pragma once

#include <string>
#include <vector>

#include "nvlsim/base/core/parameters.h"
#include "nvlsim/base/topology/topology.h"
#include "nvlsim/data/faults/channel_faults.h"

namespace nvlsim {

class TomlValue;

enum class FaultKind : std::uint8_t {
  Ber,
  LaneDown,
  LaneStuck,
  LinkDown,
  BitFlip,
  Skew,
  Polarity,
  Reversal,
  RateLimit,
  NoLock,
  LostAcks,
  LostCredits,
  Poison,
  PortStall,
  SwitchDown,
  GpuDown,
  Seating,
  Cable,
  Cooling
};
const std::vector<std::string>& fault_kind_names();

/// A part of a target that fails on its own: a link, or a device, tray or rack.
struct FaultSite {
  std::string target;
  std::vector<PortId> channels;
  std::vector<DeviceId> devices;
};

struct Fault {
  FaultKind kind;
  std::string target;            // as it was typed
  std::vector<PortId> channels;  // each direction that it affects, by the port that receives; ascending
  std::optional<int> lane;       // all if absent
  Time at = 0;                   // or kBoot
  Time duration = kNever;

  // One that comes again has one of the first two:
  Time every = kNever;
  double mtbf_ps = 0;  // of each of the sites
  Time recurs_until = kLongestTime;
  std::vector<FaultSite> sites;

  // Each kind has some of these:
  double ber = 0;
  double burst = 0;
  double ramp_to = 0;
  Time ramp_time = 0;
  bool stuck_at_one = false;
  DirectedError flip{};
  int skew_ui = 0;
  double max_rate_gbps = 0;
  std::vector<DeviceId> devices;  // that die
  Time linger = 0;                // how long their links stay up, and silent
  double gap_mm = 0;
  double cable_m = 0;
  double efficiency = 1;  // the share of its cooling that is left
  double coolant_c = 0;

  /// A ramp climbs in this many steps, each by the same factor; 0 without one.
  int ramp_steps() const;
};

/// Both throw InputError for a place that does not exist or a value that is impossible. A fault that comes
/// again does so until `horizon`, unless it says otherwise.
std::vector<Fault> read_faults(const TomlValue& file, const Topology& topology, const Parameters& parameters,
                               Time horizon = kLongestTime);
std::vector<Fault> read_fault_file(const std::string& path, const Topology& topology,
                                   const Parameters& parameters, Time horizon = kLongestTime);

/// "ber 1e-05, for 2 ms"
std::string describe(const Fault& fault);

}  // namespace nvlsim
