// The flow level against the packet level, for the tests and for compare_levels.
#pragma once

#include <string>
#include <vector>

#include "nvlsim/engine/simulation/simulate.h"

namespace nvlsim::test {

constexpr std::int64_t kMiB = 1 << 20;
constexpr double kTimeTolerance = 0.05;
/// In standard errors of the difference of two means.
constexpr double kCounterTolerance = 3;

struct Bench {
  std::string system = "hgx-h100";
  std::vector<std::string> settings;
  CollectiveKind kind = CollectiveKind::AllReduce;
  Algorithm algorithm = Algorithm::Ring;
  std::int64_t bytes = kMiB;
  int operations = 1;  // one after another
};

/// All of the system's GPUs take part.
Scenario scenario_of(const Bench& bench);
/// A fault on the lanes into one port, such as "gpu1.link0".
Fault fault_into(const Scenario& scenario, const std::string& port, Fault fault);
Result run_at(Fidelity level, Scenario scenario, std::uint64_t seed = 1);
/// Over all ports, as it really happened.
Count total(const Result& result, Count PortCounts::*counter);

struct Comparison {
  double packet_us = 0;  // the means over the seeds
  double flow_us = 0;
  bool payload_equal_by_port = true;
  bool payload_equal_by_gpu = true;
  /// Of the error counter that differs most, in standard errors.
  double worst_deviation = 0;
  std::string worst_counter;

  double time_error() const { return flow_us / packet_us - 1; }
};

Comparison compare_levels(const Scenario& scenario, int seeds = 1);
Comparison compare_results(const std::vector<Result>& packet, const std::vector<Result>& flow);

}  // namespace nvlsim::test
