#include "nvlsim/monitoring/diagnosis/diagnosis.h"

#include <fmt/core.h>

#include <algorithm>

#include "nvlsim/monitoring/diagnosis/noise.h"
#include "nvlsim/monitoring/health/check.h"

namespace nvlsim {
namespace {

std::vector<std::string> notes_on(const std::vector<SuspectLink>& suspects, const HealthReport& report,
                                  const Evidence& evidence) {
  std::vector<std::string> notes;
  for (const HealthFinding& finding : report.findings) {
    if (finding.health != MachineHealth::Healthy && (suspects.empty() || finding.rule == "unread"))
      notes.push_back(finding.placed_text() +
                      (finding.rule == "unread" ? "; `counters check` lists them" : ""));
  }
  const auto any = [&](auto test) { return std::ranges::any_of(suspects, test); };
  if (any([](const SuspectLink& each) { return each.condition == LinkCondition::Noisy && !each.ber; }))
    notes.emplace_back(
        evidence.parameters
            ? "for a bit error rate, give --elapsed: the time between the two readings, or since the "
              "counters were cleared"
            : "for a bit error rate, give --system, as the text does not say what the links are");
  if (any([](const SuspectLink& each) { return each.ber_if_independent.has_value(); }))
    notes.push_back(
        fmt::format("one count cannot tell bursts from independent errors, so the interval allows for a "
                    "burst of up to {}",
                    kHighestUnseenBurst));
  if (any([](const SuspectLink& each) { return each.ber && !each.ber->high && each.way == Way::Tx; }))
    notes.emplace_back(
        "a sender sees only the errors that hit packets; add the output of nvlink -gt r for an upper bound");
  if (any([](const SuspectLink& each) {
        return each.condition == LinkCondition::LinksMissing ||
               (each.condition != LinkCondition::Down && each.condition != LinkCondition::GpuLost &&
                each.port && each.port->is_whole_device());
      }))
    notes.emplace_back("the text does not name the link; nvidia-smi nvlink -s and -e do");
  if (any([](const SuspectLink& each) { return !each.port; }))
    notes.emplace_back(
        "the log names a GPU only by its address; add the output of nvidia-smi -L, with the log's lines 'GPU "
        "at PCI'");
  return notes;
}

}  // namespace

std::tuple<bool, std::size_t, double, double> SuspectLink::severity() const {
  const SuspectLink& one = members.empty() ? *this : members.front();
  // How often FEC fails says more than how often it has work.
  const double lost_per_s =
      one.uncorrectable_per_s ? one.uncorrectable_per_s->likeliest : one.twin_ber.value_or(0);
  return {condition != LinkCondition::Noisy, members.size(), lost_per_s, one.twin_ber.value_or(0)};
}

Time counted_time(const Evidence& evidence) {
  if (evidence.elapsed) return *evidence.elapsed;
  double codewords = 0;
  for (const auto& [port, signs] :
       evidence.parameters ? signs_by_port(evidence) : std::map<PortName, PortSigns>()) {
    const std::optional<FecHistogram> histogram =
        port.is_whole_device() ? std::nullopt : signs.histogram(evidence.parameters->link, 1);
    if (histogram) codewords = std::max(codewords, histogram->total());
  }
  const double seconds =
      codewords > 0 ? codewords / codewords_per_s(evidence.parameters->link) : kAssumedSeconds;
  return std::clamp(later_by(0, seconds * kSecond), kMicrosecond, kLongestRun);
}

Diagnosis diagnose(const Evidence& evidence, HealthPolicy policy) {
  const HealthReport report =
      check_health(evidence.is_simulated ? as_tools_show(evidence) : evidence, policy);
  Diagnosis diagnosis{.verdict = report.verdict, .suspects = find_suspects(evidence)};
  diagnosis.notes = notes_on(diagnosis.suspects, report, evidence);
  merge_common_causes(diagnosis.suspects, evidence);
  std::ranges::stable_sort(diagnosis.suspects, std::greater(), &SuspectLink::severity);
  if (!diagnosis.suspects.empty()) diagnosis.verdict = std::max(diagnosis.verdict, MachineHealth::Suspect);
  diagnosis.fault_file = twin_fault_file(diagnosis.suspects, evidence);
  return diagnosis;
}

}  // namespace nvlsim
