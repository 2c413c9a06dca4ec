// A fault schedule. docs/faults.md describes the file.
#pragma once

#include <string>
#include <vector>

#include "nvlsim/core/parameters.h"
#include "nvlsim/faults/channel_faults.h"
#include "nvlsim/topology/topology.h"

namespace nvlsim {

enum class FaultKind : std::uint8_t {
  Ber,
  LaneDown,
  LaneStuck,
  LinkDown,
  BitFlip,
  Skew,
  Polarity,
  Reversal,
  RateLimit
};
const std::vector<std::string>& fault_kind_names();

struct Fault {
  FaultKind kind;
  std::string target;            // as it was typed
  std::vector<PortId> channels;  // each direction that it affects, by the port that receives; ascending
  std::optional<int> lane;       // all if absent
  Time at = 0;                   // or kBoot
  Time duration = kNever;

  // Each kind has some of these:
  double ber = 0;
  double burst = 0;
  bool stuck_at_one = false;
  DirectedError flip{};
  int skew_ui = 0;
  double max_rate_gbps = 0;

  Time until() const { return duration == kNever ? kNever : std::max<Time>(at, 0) + duration; }
};

/// Throws InputError for a place that does not exist or a value that is impossible.
std::vector<Fault> read_fault_file(const std::string& path, const Topology& topology,
                                   const LinkParameters& link);

/// What the schedule, on top of the healthy error rate, means for the channel into `receiver`.
ChannelFaults channel_faults(const std::vector<Fault>& faults, PortId receiver, double healthy_ber);

/// "ber 1e-05, for 2 ms"
std::string describe(const Fault& fault);

}  // namespace nvlsim
