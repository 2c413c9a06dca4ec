// From counters back to the fault: which link, which way, how bad.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "nvlsim/monitoring/health/ber_estimate.h"
#include "nvlsim/monitoring/health/findings.h"

namespace nvlsim {

enum class LinkCondition : std::uint8_t { Down, Narrow, Flapping, Noisy, GpuLost, LinksMissing };
const std::vector<std::string>& condition_names();

/// As seen from the suspect's own port.
enum class Way : std::uint8_t { Rx, Tx, Both, Unknown };
const std::vector<std::string>& way_names();
/// As in a place: ".rx", ".tx" or nothing.
std::string way_suffix(Way way);

struct SuspectLink {
  LinkCondition condition;
  /// At a GPU if the link has one. A whole device stands for all its links if they are down, and otherwise
  /// for one that the text does not name.
  std::optional<PortName> port;
  Way way = Way::Unknown;
  std::optional<PortName> peer;
  std::string address;  // of the far end, or of the device itself, where it has no number
  std::optional<int> lane;
  std::optional<BerEstimate> ber;  // of that lane, or of all alike
  /// What a twin is given: the estimate, or else the rate if the counts took kAssumedSeconds.
  std::optional<double> twin_ber;
  double rate_share = 1;
  Count recoveries = 0;
  std::vector<std::string> reasons;

  /// "gpu2.link0.rx.lane1"
  std::string place() const;
};

/// DCGM's window.
constexpr double kAssumedSeconds = 60;

struct Diagnosis {
  MachineHealth verdict;              // of the check
  std::vector<SuspectLink> suspects;  // the worst first
  std::vector<std::string> notes;
  std::string fault_file;  // empty if no suspect can be placed
};

Diagnosis diagnose(const Evidence& evidence, HealthPolicy policy = HealthPolicy::Dcgm);

/// Faults that give a system the same symptoms.
std::string twin_fault_file(const std::vector<SuspectLink>& suspects, const Evidence& evidence);

std::string summarize(const Diagnosis& diagnosis);

}  // namespace nvlsim
