#include "nvlsim/monitoring/health/check.h"

#include <algorithm>
#include <set>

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
    if (fabric_) report.shown.emplace_back("the fabric's state");
    const auto add = [&](const char* rule, std::vector<PortName> places, const char* text) {
      report.findings.push_back({MachineHealth::Unknown, rule, std::move(places), text});
    };
    if (dead_zeros_ && !errors_) {
      add("false_zero", {},
          counts_as_nvlink5(evidence_.parameters->link.generation)
              ? "generation 5 lacks these counters, so they read 0 whatever happens; give its own, such as "
                "those of "
                "dcgmi dmon -e 1204,1206,1213,1214,1219"
              : "on this generation these error fields can read 0 whatever happens; use nvidia-smi nvlink "
                "-e");
    } else if (!states_ && !errors_ && !throughput_ && !wiring_ && !is_vouched_for_) {
      add("not_shown", {}, "the text shows neither the state of a link nor an error counter");
    } else if (errors_) {
      for (const int gpu : blank_gpus_) {
        if (!counting_gpus_.contains(gpu))
          add("not_shown", {{DeviceKind::Gpu, gpu}},
              "its error counters have no value, and those of other GPUs do");
      }
    }
  }

 private:
  void look_at(const Snapshot& snapshot) {
    log_ |= snapshot.shows_kernel_log || !snapshot.log.empty();
    for (const StatusReport& report : snapshot.reports) {
      fabric_ |= report.source == ReportSource::FabricState && report.severity != Severity::Note;
      is_vouched_for_ |= report.severity == Severity::Good;
    }
    for (const auto& [number, gpu] : snapshot.gpus) {
      states_ |= gpu.all_links_down || !gpu.reported_down.empty();
      wiring_ |= !gpu.remotes.empty() || !gpu.nvlinks_to.empty();
      if (gpu.has_blank_errors) blank_gpus_.insert(number);
      look_at({DeviceKind::Gpu, number}, gpu.totals, false);
      look_at({DeviceKind::Gpu, number}, gpu.older_totals, true);
    }
    snapshot.for_each_link([&](PortName port, const LinkReading& link) {
      states_ |= link.status != LinkStatus::NotShown;
      throughput_ |= link.values.contains({CounterId::DataTx}) || link.values.contains({CounterId::RawTx});
      look_at(port, link.values, false);
    });
  }

  void look_at(PortName place, const CounterValues& values, bool are_older) {
    for (const auto& [slot, value] : values) {
      if (!counter(slot.id).is_error()) continue;
      (value > 0 || can_move(slot, are_older, evidence_) ? errors_ : dead_zeros_) = true;
      if (place.kind == DeviceKind::Gpu) counting_gpus_.insert(place.device);
    }
  }

  const Evidence& evidence_;
  bool states_ = false;
  bool errors_ = false;
  bool dead_zeros_ = false;
  bool throughput_ = false;
  bool wiring_ = false;
  bool log_ = false;
  bool fabric_ = false;
  bool is_vouched_for_ = false;
  std::set<int> blank_gpus_;
  std::set<int> counting_gpus_;
};

}  // namespace

void HealthReport::conclude() {
  std::ranges::stable_sort(findings, std::greater(), &HealthFinding::health);
  verdict = findings.empty() ? MachineHealth::Healthy : findings.front().health;
}

HealthReport check_health(const Evidence& evidence, HealthPolicy policy) {
  HealthReport report{.policy = policy, .unread = evidence.now.unread};
  check_links(evidence, policy, report.findings);
  check_matrix(evidence, report.findings);
  check_error_counters(evidence, policy, report.findings);
  check_throughput(evidence, report.findings);
  check_kernel_log(evidence.now, policy, report.findings);
  check_reports(evidence.now, policy, report.findings);
  EvidenceShown(evidence).tell(report);
  report.conclude();
  return report;
}

HealthReport check_rules(const Evidence& evidence, const std::vector<AlertRule>& rules) {
  HealthReport report{
      .policy = HealthPolicy::Rules, .findings = apply_rules(evidence, rules), .unread = evidence.now.unread};
  check_reports({.unread = report.unread}, report.policy, report.findings);
  report.conclude();
  return report;
}

HealthReport merge_reports(std::vector<std::pair<std::string, HealthReport>> hosts) {
  if (hosts.size() == 1) return std::move(hosts[0].second);
  HealthReport all{.policy = hosts[0].second.policy};
  for (auto& [name, report] : hosts) {
    // A kind of evidence counts as shown only if every host shows it.
    if (all.hosts.empty()) all.shown = report.shown;
    std::erase_if(all.shown,
                  [&](const std::string& kind) { return std::ranges::count(report.shown, kind) == 0; });
    std::ranges::copy_if(report.not_shown, std::back_inserter(all.not_shown), [&](const std::string& kind) {
      return std::ranges::count(all.not_shown, kind) == 0;
    });
    all.hosts.push_back(name.empty() ? "unlabelled" : name);
    all.unread.add(report.unread);
    if (report.verdict != MachineHealth::Healthy)
      all.ranking.push_back({all.hosts.back(), report.verdict,
                             std::ranges::count_if(report.findings, &HealthFinding::is_alarm)});
    for (HealthFinding& finding : report.findings) {
      // Those are told together, as some may be of a host that printed nothing else.
      if (finding.rule == "unread") continue;
      finding.host = all.hosts.back();
      all.findings.push_back(std::move(finding));
    }
  }
  check_reports({.unread = all.unread}, all.policy, all.findings);
  std::ranges::stable_sort(all.ranking, std::greater(),
                           [](const HostVerdict& host) { return std::pair(host.verdict, host.alarms); });
  all.conclude();
  return all;
}

}  // namespace nvlsim
