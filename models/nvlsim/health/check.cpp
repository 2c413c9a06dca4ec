#include "nvlsim/health/check.h"

#include <fmt/core.h>

#include <algorithm>

namespace nvlsim {
namespace {

/// Hopper can answer 0 for DCGM's older totals whatever happens, and generation 5 lacks those counters.
bool can_move(CounterSlot slot, bool is_older, const Evidence& evidence) {
  const int generation = evidence.parameters ? evidence.parameters->link.generation : 0;
  if (counts_as_nvlink5(generation)) return counter(slot.id).family != CounterFamily::DataLink;
  return !is_older || generation != 4 ||
         evidence.parameters->counters.hopper_older_fields == OlderFields::Counted;
}

class EvidenceShown {
 public:
  explicit EvidenceShown(const Evidence& evidence) : evidence_(evidence) {
    if (evidence.before) look_at(*evidence.before);
    look_at(evidence.now);
  }

  void tell(HealthReport& report) const {
    for (const auto& [name, is_shown] : {std::pair("link states", states_),
                                         {"error counters", errors_},
                                         {"throughput", throughput_},
                                         {"wiring", wiring_},
                                         {"the kernel log", log_}})
      (is_shown ? report.shown : report.not_shown).emplace_back(name);
    if (dead_zeros_ && !errors_) {
      report.findings.push_back(
          {MachineHealth::Unknown,
           "false_zero",
           {},
           "on this generation these error fields can read 0 whatever happens; use nvidia-smi nvlink -e"});
    } else if (!states_ && !errors_ && !throughput_ && !wiring_) {
      report.findings.push_back({MachineHealth::Unknown,
                                 "not_shown",
                                 {},
                                 "the text shows neither the state of a link nor an error counter"});
    }
  }

 private:
  void look_at(const Snapshot& snapshot) {
    log_ |= !snapshot.log.empty() || evidence_.is_simulated;
    for (const auto& [number, gpu] : snapshot.gpus) {
      states_ |= gpu.all_links_down;
      wiring_ |= !gpu.remotes.empty() || !gpu.nvlinks_to.empty();
      look_at(gpu.totals, false);
      look_at(gpu.older_totals, true);
    }
    snapshot.for_each_link([&](PortName /*port*/, const LinkReading& link) {
      states_ |= link.status != LinkStatus::NotShown;
      throughput_ |= link.values.contains({CounterId::DataTx}) || link.values.contains({CounterId::RawTx});
      look_at(link.values, false);
    });
  }

  void look_at(const CounterValues& values, bool are_older) {
    for (const auto& [slot, value] : values) {
      if (counter(slot.id).is_error())
        (value > 0 || can_move(slot, are_older, evidence_) ? errors_ : dead_zeros_) = true;
    }
  }

  const Evidence& evidence_;
  bool states_ = false;
  bool errors_ = false;
  bool dead_zeros_ = false;
  bool throughput_ = false;
  bool wiring_ = false;
  bool log_ = false;
};

}  // namespace

void HealthReport::conclude() {
  std::ranges::stable_sort(findings, std::greater(), &HealthFinding::health);
  verdict = findings.empty() ? MachineHealth::Healthy : findings.front().health;
}

HealthReport check_health(const Evidence& evidence, HealthPolicy policy) {
  HealthReport report{.policy = policy};
  check_links(evidence, report.findings);
  check_matrix(evidence, report.findings);
  check_error_counters(evidence, policy, report.findings);
  check_throughput(evidence, report.findings);
  check_kernel_log(evidence.now, policy, report.findings);
  if (const std::vector<std::string>& strange = evidence.now.strange_errors; !strange.empty()) {
    report.findings.push_back({MachineHealth::Unknown,
                               "unknown_counter",
                               {},
                               fmt::format("{}, and nvlsim does not know that counter", strange.front())});
  }
  EvidenceShown(evidence).tell(report);
  report.conclude();
  return report;
}

}  // namespace nvlsim
