// Clearing counters. A register shows what has happened since it was last cleared, so the truth at that
// moment is all that has to be remembered.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "nvlsim/base/topology/topology.h"
#include "nvlsim/data/result/result.h"

namespace nvlsim {

enum class ClearCommand : std::uint8_t {
  Errors,      // nvidia-smi nvlink -re, nvmlDeviceResetNvLinkErrorCounters, and the switch's equal
  Throughput,  // only a switch has it
  All,         // a reset of the device, or a reload of its driver
};

bool clears(ClearCommand command, CounterGroup group, bool on_switch);

/// Moves `baseline` up to `truth` for the counts that the command clears.
void note_clearing(ClearCommand command, bool on_switch, PortCounts truth, PortCounts& baseline);
PortCounts counted_since(PortCounts baseline, PortCounts truth);

constexpr std::string_view kResetEvent = "counters_reset";

/// It touches only the named ends of their links.
struct CounterReset {
  Time at;
  ClearCommand command;
  std::string place;
  std::vector<std::string> ports;
};

/// Each is "10us", "10us:gpu0.link3" or "10us:switch*:throughput". Throws InputError, also for a reset
/// between two samples; `sample_interval` is 0 if the user asked for none.
std::vector<CounterReset> parse_counter_resets(const std::vector<std::string>& texts,
                                               const Topology& topology, Time sample_interval);

/// The interval at which a run has to be sampled for these resets.
Time sample_interval_for(const std::vector<CounterReset>& resets, Time wanted);

/// Rewrites the counters of a run that was sampled at that interval. The truth stays.
void apply_resets(std::vector<CounterReset> resets, Result& result);

}  // namespace nvlsim
