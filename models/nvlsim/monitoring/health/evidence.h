// One or two readings of a machine's counters, with what is known of how it ought to be.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "nvlsim/data/scenario/system.h"
#include "nvlsim/monitoring/telemetry/host.h"

namespace nvlsim {

/// Generations 1 to this have been built, so their counters are known.
constexpr int kBuiltGenerations = 5;

/// Those of a link of that generation, as its preset has them.
const Parameters& generation_parameters(int generation);

/// One counter of a link, or of a whole device where no link's is shown.
struct Observation {
  PortName place;
  CounterSlot slot;
  Count value;
  std::optional<Count> earlier;   // without it, the counter is taken to have started from 0
  std::optional<double> seconds;  // over which it changed
  bool is_stuck;                  // at the highest value that it can hold
  bool may_have_been_cleared;

  bool fell() const { return earlier > value; }
  /// Whether more may have happened than growth() says.
  bool is_floor() const { return is_stuck || fell() || may_have_been_cleared; }
  Count growth() const { return fell() ? value : value - earlier.value_or(0); }
  /// "crc_flit rose by 3", "replay is 2353"
  std::string text() const;
};

struct ExpectedLinks {
  std::vector<int> wired;  // ascending, as the tools number them
  bool may_stand_alone;    // so none need be
};

struct Evidence {
  Snapshot now;  // with the names, states, wiring, log and reports that only `before` shows
  std::optional<Snapshot> before;
  std::optional<Time> elapsed;  // since `before`, or since the counters were 0
  std::optional<Parameters> parameters;
  std::shared_ptr<const Topology> topology;
  int fastest_mbytes_per_s = 0;  // stands in for the full rate where there are no parameters
  bool is_simulated = false;     // so its wiring is known
  bool has_resets = false;

  std::vector<Observation> observations() const;
  std::optional<ExpectedLinks> expected_links(int gpu) const;
  /// The wired links of a GPU that are down; those that are inactive, if nothing says which are wired.
  std::vector<int> dead_links(int gpu) const;
  /// The rate of a link over what it should be; 1 if it is not shown.
  double rate_share(const LinkReading& link) const;
  /// The same port as nvlsim's systems number it, which wire a bridged card's links from 0 up.
  PortName in_system(PortName port) const;
  /// Whether the text or the result shows where the link leads, and not just the system.
  bool is_wiring_shown(PortName port) const;
};

/// `node` says which host of `system` the text is from. Throws InputError if the parts do not fit together.
Evidence evidence_from(std::optional<Snapshot> before, Snapshot after, std::optional<Time> elapsed,
                       const std::shared_ptr<const System>& system, std::optional<std::int64_t> node);

/// From one reading to another, or from the start of the workload.
Evidence evidence_from(const Host& host, std::optional<std::size_t> first, std::size_t last);
/// The same for some of its devices.
Evidence evidence_from(const Host& host, const std::set<PortName>& devices, std::optional<std::size_t> first,
                       std::size_t last);

/// No tool on a host can read generation 5's switches.
bool tools_show_switches(const LinkParameters& link);
/// Without what a result knows and no tool on a host can read: such switches, and which switch a link leads
/// to.
Evidence as_tools_show(Evidence evidence);

}  // namespace nvlsim
