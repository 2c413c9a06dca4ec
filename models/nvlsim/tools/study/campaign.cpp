#include "nvlsim/tools/study/campaign.h"

#include <algorithm>

#include "nvlsim/base/core/ids.h"

namespace nvlsim {

const std::vector<std::string>& outcome_names() {
  static const std::vector<std::string> names{"masked", "corrected", "slowed", "failed",
                                              "silently_corrupted"};
  return names;
}

TrialOutcome outcome_of(const RunRecord& record, double slowed_above) {
  const auto any_of = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::any_of(names, [&](auto name) { return record.measure(name).value_or(0) > 0; });
  };
  if (record.status == PointStatus::Failed) return TrialOutcome::Failed;
  if (any_of({"lost", "duplicated", "reordered", "corrupted"})) return TrialOutcome::SilentlyCorrupted;
  if (record.measure("slowdown").value_or(1) > slowed_above) return TrialOutcome::Slowed;
  const bool corrected = any_of({"noisy_ports", "fec_uncorrectable", "crc_flit_errors", "symbol_errors",
                                 "replays_tx", "plr_retries", "fabric_events"});
  return corrected ? TrialOutcome::Corrected : TrialOutcome::Masked;
}

bool was_checked(TrialOutcome outcome, bool has_integrity, std::string_view fidelity) {
  return outcome == TrialOutcome::SilentlyCorrupted || (has_integrity && fidelity != "sampled");
}

void OutcomeCounts::add(TrialOutcome outcome, bool is_checked) {
  ++counts[index(outcome)];
  ++trials;
  checked += is_checked ? 1 : 0;
}

std::int64_t OutcomeCounts::trials_for(std::size_t outcome) const {
  return outcome == index(TrialOutcome::SilentlyCorrupted) ? checked : trials;
}

/// Samples are pooled, like seeds.
std::vector<std::string> CampaignTally::setting_of(const StudyPoint& point) const {
  std::vector<std::string> varied = point.varied;
  const std::size_t first_variable = varied.size() - study_.variables.size();
  for (std::size_t n = 0; n < study_.variables.size(); ++n) {
    if (std::holds_alternative<ValueDraw>(study_.variables[n].values)) varied[first_variable + n].clear();
  }
  return varied;
}

void CampaignTally::add(const StudyRow& row) {
  if (row.number % (study_.samples * study_.seeds.size()) == 0) groups_.push_back({setting_of(row.point)});
  CampaignGroup& group = groups_.back();
  if (!row.record.ran()) {
    ++group.not_run;
    return;
  }
  const TrialOutcome ending = outcome_of(row.record, study_.slowed_above);
  const bool is_checked =
      was_checked(ending, row.record.measure("corrupted").has_value(), row.record.fidelity);
  const std::vector<std::string>& kinds = row.point.fault_kinds;
  group.outcomes.add(ending, is_checked);
  if (!kinds.empty()) {
    const bool alike = std::ranges::count(kinds, kinds.front()) == std::ssize(kinds);
    group.by_kind[alike ? kinds.front() : "several"].add(ending, is_checked);
  }
  const std::size_t outcome = index(ending);
  const std::optional<double> slowdown = row.record.measure("slowdown");
  if (slowdown) group.slowdowns.push_back(*slowdown);
  if (const std::optional<double> goodput = row.record.measure("goodput")) group.goodputs.push_back(*goodput);
  for (const AlertScore& score : row.record.alerts) {
    const auto known = std::ranges::find(group.alerts, score.rule, &AlertScore::rule);
    if (known == group.alerts.end()) {
      group.alerts.push_back(score);
    } else {
      *known += score;
    }
  }
  if (group.examples[outcome].empty() || slowdown.value_or(0) > slowest_[outcome]) {
    group.examples[outcome] = shell_command(row.point.arguments);
    slowest_[outcome] = slowdown.value_or(0);
  }
}

std::vector<CampaignGroup> CampaignTally::finish() {
  for (CampaignGroup& group : groups_) {
    std::ranges::sort(group.slowdowns);
    std::ranges::sort(group.goodputs);
  }
  return std::move(groups_);
}

}  // namespace nvlsim
