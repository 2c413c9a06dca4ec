// From counters back to the fault: which link, which way, how bad.
#pragma once

#include <optional>
#include <string>
#include <tuple>
#include <variant>
#include <vector>

#include "nvlsim/monitoring/diagnosis/ber_estimate.h"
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
  std::optional<Estimate> ber;                 // of that lane, or of all alike
  std::optional<Estimate> ber_if_independent;  // where the counters cannot show bursts
  std::optional<Estimate> burst;
  std::optional<Estimate> uncorrectable_per_s;
  double duty = 1;  // the share of the time in which it was noisy
  /// What a twin is given: the estimate, or else the rate if the counts took kAssumedSeconds.
  std::optional<double> twin_ber;
  double rate_share = 1;
  Count recoveries = 0;
  bool has_died = false;  // and come back
  std::vector<std::string> reasons;
  std::string host;                // where there are several
  std::optional<int> gpu_on_host;  // where its host gives the GPU another number
  /// For a cause that links share: "switch2", "switch_tray4" or "gpu3", and those links. Only a GPU has a
  /// `port` too.
  std::string common_place;
  std::vector<SuspectLink> members;

  /// "gpu2.link0.rx.lane1"
  std::string place() const;
  /// The higher, the worse.
  std::tuple<bool, std::size_t, double, double> severity() const;
};

/// DCGM's window.
constexpr double kAssumedSeconds = 60;

/// What came of running the fault file.
struct TwinCheck {
  /// A count, or the state of a link.
  using Value = std::variant<double, std::string>;
  struct Reading {
    std::string place;
    std::string counter;  // or "state"
    Value seen;
    Value twin;
    bool is_explained;
  };
  struct JobCost {
    std::optional<std::string> failure;
    std::optional<double> slowdown;
  };

  std::string system;
  std::vector<Reading> readings;  // those that moved in either
  std::optional<JobCost> job;
};

struct Diagnosis {
  MachineHealth verdict;              // of the check, and at least Suspect if there is one
  std::vector<SuspectLink> suspects;  // the worst first
  std::vector<std::string> notes;
  std::string fault_file;  // empty if no suspect can be placed
  std::optional<TwinCheck> twin;
};

Diagnosis diagnose(const Evidence& evidence, HealthPolicy policy = HealthPolicy::Dcgm);

/// The time that the counters cover: as given, as a histogram has counted it, or else kAssumedSeconds.
Time counted_time(const Evidence& evidence);

/// One for each link, or direction of a link, in no order.
std::vector<SuspectLink> find_suspects(const Evidence& evidence);

/// Makes one suspect of the links of a GPU, a switch or a tray that have gone wrong together.
void merge_common_causes(std::vector<SuspectLink>& suspects, const Evidence& evidence);

/// Faults that give a system the same symptoms.
std::string twin_fault_file(const std::vector<SuspectLink>& suspects, const Evidence& evidence);

std::string summarize(const Diagnosis& diagnosis);

}  // namespace nvlsim
