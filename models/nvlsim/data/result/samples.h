// The ports over time. Most counts of most ports never move, so each that does has a series of its own.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "nvlsim/base/core/counters.h"
#include "nvlsim/base/core/time.h"

namespace nvlsim {

/// Of all ports together. It keeps a run and its result below a gigabyte.
constexpr std::int64_t kMostPortReadings = 1'000'000;

/// The start and the end are samples too.
constexpr std::int64_t sample_count(Time interval, Time duration) { return (duration - 1) / interval + 2; }
/// Throws InputError if sampling a run of this length would pass kMostPortReadings.
void check_sample_count(std::size_t ports, Time interval, Time duration);

/// PortCounts as a row of numbers, each in its slot.
using CountRow = std::array<Count, sizeof(PortCounts) / sizeof(Count)>;

struct Slot {
  std::string name;  // "replays_tx", "fec_histogram[3]"
  std::size_t spec;  // its position in counter_specs()
  bool follows_traffic;
};
const std::vector<Slot>& count_slots();

/// One slot's value at each reading of its port. It ends with its last change.
struct Series {
  std::size_t slot;
  std::vector<Count> values;

  Count at(std::size_t reading) const { return values[std::min(reading, values.size() - 1)]; }
  bool operator==(const Series&) const = default;
};

/// By slot. One that has no series is 0 throughout.
using CountLog = std::vector<Series>;

/// Sets the counts from `reading` on. Nothing later may have been recorded.
void record(CountLog& log, std::size_t reading, const PortCounts& counts);
/// The slots that have no series are taken from `others`.
PortCounts counts_at(const CountLog& log, std::size_t reading, const PortCounts& others = {});

/// What a port was from one sample on, until its next phase.
struct PortPhase {
  std::size_t first_sample;
  std::string state;
  int active_lanes;
  double lane_rate_gbps;
};

struct PortHistory {
  /// The samples at which it was read, the first and the last among them. Empty for all.
  std::vector<std::size_t> read_at;
  std::vector<PortPhase> phases;
  CountLog truth;
  CountLog counters;  // only those that ever differ from the truth

  const PortPhase& phase_at(std::size_t sample) const;
};

struct Samples {
  /// From the workload's start: 0, each interval, and the end. Empty if the run was not sampled.
  std::vector<Time> times;
  /// Of a long job: how many it had run by each of those times, lost ones included.
  std::vector<double> steps;
  // In the order of the result's:
  std::vector<PortHistory> ports;
  std::vector<PortHistory> host_ports;

  /// Between two readings a port's traffic rises with the steps, and all else with time.
  PortCounts counts_at(const PortHistory& history, const CountLog& log, std::size_t sample,
                       const PortCounts& others = {}) const;
};

}  // namespace nvlsim
