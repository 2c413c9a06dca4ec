#include <algorithm>
#include <map>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/tools/report/sections.h"
#include "nvlsim/tools/report/wording.h"
#include "nvlsim/tools/study/campaign.h"
#include "nvlsim/tools/study/statistics.h"

namespace nvlsim::report {
namespace {

constexpr std::size_t kMostGroupsOfAKey = 12;
constexpr std::size_t kMostQuantiles = 500;

struct Trials {
  std::string name;
  OutcomeCounts outcomes;

  std::int64_t count() const { return outcomes.trials; }
  std::int64_t of(TrialOutcome outcome) const { return outcomes.counts[index(outcome)]; }
  /// Slowed, failed or silently corrupted.
  std::int64_t harmed() const { return count() - of(TrialOutcome::Masked) - of(TrialOutcome::Corrected); }
};

std::string outcome_words(std::size_t outcome) { return in_words(outcome_names()[outcome]); }

std::string share_with_interval(std::int64_t hits, std::int64_t trials) {
  if (trials == 0) return "not checked";
  const Interval share = share_interval(hits, trials);
  return fmt::format("{} ({} to {})", percent(share.value), percent(share.low), percent(share.high));
}

/// By the value in `column`; none if that has too many.
std::vector<Trials> trials_by(const StudyTable& table, std::string_view column, const std::string& prefix) {
  std::vector<Trials> groups;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    if (table.cell(row, "outcome").empty()) continue;
    const std::string name = prefix + std::string(table.cell(row, column));
    auto group = std::ranges::find(groups, name, &Trials::name);
    if (group == groups.end()) group = groups.insert(group, {name});
    if (groups.size() > 2 * kMostGroupsOfAKey) return {};
    const auto outcome =
        static_cast<TrialOutcome>(choose("outcome", table.cell(row, "outcome"), outcome_names()));
    group->outcomes.add(outcome, was_checked(outcome, table.measure(row, "corrupted").has_value(),
                                             table.cell(row, "fidelity_used")));
  }
  return groups;
}

void add_outcome_figures(const std::vector<Trials>& groups, Section& section) {
  Shares shares{"share of the trials (%)"};
  Table table{{"Trials", "Count"}};
  for (const Trials& group : groups) {
    shares.bars.push_back(group.name);
    table.rows.push_back({group.name, std::to_string(group.count())});
    for (std::size_t n = 0; n < kTrialOutcomes; ++n)
      table.rows.back().push_back(
          share_with_interval(group.outcomes.counts[n], group.outcomes.trials_for(n)));
  }
  for (std::size_t outcome = 0; outcome < outcome_names().size(); ++outcome) {
    table.head.push_back(outcome_words(outcome));
    if (groups.front().outcomes.trials_for(outcome) == 0) continue;
    Shares::Part& part =
        shares.parts.emplace_back(Shares::Part{outcome_names()[outcome], outcome_words(outcome)});
    for (const Trials& group : groups)
      part.percents.push_back(100 * share_interval(group.outcomes.counts[outcome], group.count()).value);
  }
  section.figures.push_back({"outcomes", "What the faults did", "", std::move(shares)});
  section.figures.push_back({"outcomes-table", "The same with 95% intervals", "", std::move(table)});
}

void add_distribution(const StudyTable& table, Figure figure, const char* axis, Section& section) {
  std::vector<double> values;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    if (const std::optional<double> value = table.measure(row, figure.id); value >= 0)
      values.push_back(*value);
  }
  if (values.empty()) return;
  std::ranges::sort(values);
  Line line{.style = LineStyle::Steps};
  const std::size_t steps = std::min(values.size(), kMostQuantiles);
  line.points.push_back({values[0], 0});
  for (std::size_t step = 1; step <= steps; ++step)
    line.points.push_back({values[step * values.size() / steps - 1],
                           100.0 * static_cast<double>(step) / static_cast<double>(steps)});
  figure.body = Plot{{axis, values[0] > 0 && values.back() > 20}, {"trials at or below (%)"}, {line}};
  section.figures.push_back(std::move(figure));
}

void add_worst_trials(const StudyTable& table, Section& section) {
  constexpr std::size_t kWorstTrials = 5;
  std::multimap<std::pair<std::size_t, double>, std::size_t, std::greater<>> rows;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    if (table.cell(row, "outcome").empty()) continue;
    const std::size_t outcome = choose("outcome", table.cell(row, "outcome"), outcome_names());
    if (outcome >= index(TrialOutcome::Slowed))
      rows.emplace(std::pair(outcome, table.measure(row, "slowdown").value_or(0)), row);
  }
  Table worst{{"Outcome", "Slowdown", "To run it again"}};
  for (const auto& [harm, row] : rows) {
    if (worst.rows.size() < kWorstTrials)
      worst.rows.push_back({outcome_words(harm.first), harm.second > 0 ? rounded(harm.second) : "",
                            std::string(table.cell(row, "rerun"))});
  }
  if (!rows.empty()) section.figures.push_back({"worst", "The worst trials", "", std::move(worst)});
}

std::string harm_done(const Trials& all) {
  using enum TrialOutcome;
  const std::int64_t unchecked = all.count() - all.outcomes.checked;
  if (unchecked == all.count()) {
    return fmt::format("{} slowed and {} failed. Silent corruption was not checked", all.of(Slowed),
                       all.of(Failed));
  }
  return fmt::format("{} slowed, {} failed and {} silently corrupted{}", all.of(Slowed), all.of(Failed),
                     all.of(SilentlyCorrupted),
                     unchecked > 0 ? fmt::format(", with {} not checked for that", unchecked) : "");
}

std::string campaign_finding(const Trials& all, const std::vector<Trials>& kinds) {
  std::string finding = fmt::format("Of {}, faults harmed {}: {}.", counted(all.count(), "trial"),
                                    share_with_interval(all.harmed(), all.count()), harm_done(all));
  if (kinds.size() < 2 || all.harmed() == 0) return finding;
  // By the low end, so that one trial of a rare kind does not decide.
  const Trials& worst = *std::ranges::max_element(
      kinds, {}, [](const Trials& kind) { return share_interval(kind.harmed(), kind.count()).low; });
  return finding + fmt::format(" The most harmful kind is {}, with {} of {}.", worst.name, worst.harmed(),
                               worst.count());
}

}  // namespace

StudyReport campaign_report(const StudyTable& table) {
  Section section{fmt::format("a campaign of {}", counted(table.rows(), "trial"))};
  std::vector<Trials> groups = trials_by(table, "", "all");
  if (groups.empty()) return {"No trial ran.", section};
  const std::vector<Trials> kinds = trials_by(table, "fault_kind", "");
  const std::string finding = campaign_finding(groups[0], kinds);
  if (kinds.size() > 1) groups.insert(groups.end(), kinds.begin(), kinds.end());
  for (const std::string& key : table.varied_keys()) {
    const std::vector<Trials> settings = trials_by(table, key, key + " ");
    if (settings.size() <= kMostGroupsOfAKey) groups.insert(groups.end(), settings.begin(), settings.end());
  }
  add_outcome_figures(groups, section);
  add_distribution(table, {"slowdown", "Slowdown", "Of the trials that completed."},
                   "time over that of a healthy run", section);
  add_distribution(table, {"goodput", "Goodput", "Of all trials."}, "share of the time that made progress",
                   section);
  add_worst_trials(table, section);
  return {finding, section};
}

}  // namespace nvlsim::report
