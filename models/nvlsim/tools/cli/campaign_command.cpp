#include <cmath>
#include <memory>

#include "nvlsim/base/core/text.h"
#include "nvlsim/data/result/job_json.h"
#include "nvlsim/tools/cli/commands.h"
#include "nvlsim/tools/cli/json_output.h"
#include "nvlsim/tools/cli/output.h"
#include "nvlsim/tools/cli/study_options.h"
#include "nvlsim/tools/study/campaign.h"
#include "nvlsim/tools/study/statistics.h"

namespace nvlsim {
namespace {

struct CampaignOptions {
  StudyOptions study;
  bool json = false;
};

/// A measure over the trials, seen from the side that hurts.
struct Distribution {
  std::string name;
  std::string title;
  std::vector<std::pair<std::string, Interval>> figures;
  std::pair<std::string, double> worst;
};

std::vector<Distribution> distributions_of(const CampaignGroup& group) {
  const auto figures = [](const std::vector<double>& sorted, std::initializer_list<int> percentiles) {
    std::vector<std::pair<std::string, Interval>> all{{"mean", mean_interval(sorted)}};
    for (const int percent : percentiles)
      all.emplace_back(fmt::format("p{}", percent), quantile_interval(sorted, percent / 100.0));
    return all;
  };
  std::vector<Distribution> found;
  if (const std::vector<double>& sorted = group.slowdowns; !sorted.empty())
    found.push_back({"slowdown",
                     fmt::format("slowdown, of {} that completed", sorted.size()),
                     figures(sorted, {50, 90, 99}),
                     {"max", sorted.back()}});
  if (const std::vector<double>& sorted = group.goodputs; !sorted.empty())
    found.push_back({"goodput",
                     fmt::format("goodput, of {}", sorted.size()),
                     figures(sorted, {50, 10, 1}),
                     {"min", sorted.front()}});
  return found;
}

std::string outcome_row(const OutcomeCounts& outcomes, std::size_t outcome) {
  const std::int64_t trials = outcomes.trials_for(outcome);
  if (trials == 0) return "not checked at the flow level or the sampled one";
  const Interval share = share_interval(outcomes.counts[outcome], trials);
  return fmt::format("{:>8}{:>8.2f}%  {:.2f}% to {:.2f}%{}", outcomes.counts[outcome], 100 * share.value,
                     100 * share.low, 100 * share.high,
                     trials < outcomes.trials ? fmt::format(", of the {} that were checked", trials) : "");
}

std::string outcomes_table(const CampaignGroup& group) {
  std::string text = fmt::format("\n{:<20}{:>8}{:>9}  95% interval\n", "outcome", "trials", "share");
  for (std::size_t n = 0; n < kTrialOutcomes; ++n)
    text += fmt::format("{:<20}{}\n", outcome_names()[n], outcome_row(group.outcomes, n));
  return text;
}

std::string distribution_table(const Distribution& distribution) {
  const auto bound = [](double value) { return std::isfinite(value) ? fmt::format("{:.4f}", value) : "?"; };
  std::string text = fmt::format("\n{:<37}  95% interval\n", distribution.title);
  for (const auto& [name, figure] : distribution.figures)
    text +=
        fmt::format("{:<28}{:>9.4f}  {} to {}\n", name, figure.value, bound(figure.low), bound(figure.high));
  return text + fmt::format("{:<28}{:>9.4f}\n", distribution.worst.first, distribution.worst.second);
}

std::string kinds_table(const CampaignGroup& group) {
  if (group.by_kind.size() < 2) return "";
  std::string text = fmt::format("\n{:<20}{}\n", "fault", join(outcome_names(), "  "));
  for (const auto& [kind, outcomes] : group.by_kind) {
    text += fmt::format("{:<18}", printable(kind));
    for (std::size_t n = 0; n < kTrialOutcomes; ++n) {
      text += fmt::format("{:>{}}",
                          outcomes.trials_for(n) > 0 ? std::to_string(outcomes.counts[n]) : "not checked",
                          outcome_names()[n].size() + 2);
    }
    text += '\n';
  }
  return text;
}

std::string group_text(const CampaignGroup& group, const std::vector<std::string>& keys) {
  std::vector<std::string> setting;
  for (std::size_t n = 0; n < keys.size(); ++n) {
    if (!group.varied[n].empty()) setting.push_back(printable(keys[n] + " = " + group.varied[n]));
  }
  std::string text = fmt::format(
      "{} trials{}{}{}\n", group.outcomes.trials, setting.empty() ? "" : " with ", join(setting, ", "),
      group.not_run > 0 ? fmt::format("; {} more did not run", group.not_run) : "");
  if (group.outcomes.trials == 0) return text;
  text += outcomes_table(group);
  for (const Distribution& distribution : distributions_of(group)) text += distribution_table(distribution);
  text += kinds_table(group) + alerts_table(group.alerts);
  text += "\nOne trial of each outcome, to run alone:\n";
  for (std::size_t n = 0; n < kTrialOutcomes; ++n) {
    if (group.outcomes.counts[n] > 0)
      text += fmt::format("{}:\n  {}\n", outcome_names()[n], printable(group.examples[n]));
  }
  return text;
}

Json outcome_json(const OutcomeCounts& outcomes, std::size_t outcome) {
  const std::int64_t trials = outcomes.trials_for(outcome);
  if (trials == 0) return {{"trials", nullptr}, {"share", nullptr}, {"low", nullptr}, {"high", nullptr}};
  const Interval share = share_interval(outcomes.counts[outcome], trials);
  return {
      {"trials", outcomes.counts[outcome]}, {"share", share.value}, {"low", share.low}, {"high", share.high}};
}

Json group_json(const CampaignGroup& group, const std::vector<std::string>& keys) {
  Json json{{"varied", Json::object()},          {"trials", group.outcomes.trials},
            {"checked", group.outcomes.checked}, {"not_run", group.not_run},
            {"outcomes", Json::object()},        {"slowdown", Json::object()},
            {"by_kind", Json::object()}};
  for (std::size_t n = 0; n < keys.size(); ++n) {
    if (!group.varied[n].empty()) json["varied"][keys[n]] = group.varied[n];
  }
  for (std::size_t n = 0; n < kTrialOutcomes && group.outcomes.trials > 0; ++n) {
    const std::string& name = outcome_names()[n];
    Json& outcome = json["outcomes"][name] = outcome_json(group.outcomes, n);
    if (group.outcomes.counts[n] > 0) outcome["rerun"] = group.examples[n];
    for (const auto& [kind, outcomes] : group.by_kind)
      json["by_kind"][kind][name] = outcome_json(outcomes, n)["trials"];
  }
  for (const AlertScore& score : group.alerts) json["rules"].push_back(alert_json(score));
  for (const Distribution& distribution : distributions_of(group)) {
    for (const auto& [name, figure] : distribution.figures)
      json[distribution.name][name] = interval_json(figure);
    json[distribution.name][distribution.worst.first] = {{"value", distribution.worst.second}};
  }
  return json;
}

ExitStatus run_campaign(const CampaignOptions& options) {
  const Study study = options.study.read(StudyKind::Campaign);
  CampaignTally tally(study);
  const ExitStatus status = options.study.run(study, [&](const StudyRow& row) { tally.add(row); });
  if (!options.study.gives_rows()) return status;

  const std::vector<std::string> keys = study.varied_keys();
  Json json{{"schema", "nvlsim.campaign/1"}, {"slowed_above", study.slowed_above}};
  std::vector<std::string> texts;
  for (const CampaignGroup& group : tally.finish()) {
    json["groups"].push_back(group_json(group, keys));
    texts.push_back(group_text(group, keys));
  }
  print_text(options.json ? json_text(json) : join(texts, "\n"));
  return status;
}

}  // namespace

void add_campaign_command(Command program) {
  auto options = std::make_shared<CampaignOptions>();
  Command command =
      program.subcommand("campaign", "Inject random faults in many trials, and count the outcomes");
  options->study.declare(command);
  command.flag("--json", options->json, "Print the summary as JSON, and nothing else");
  command.action([options] { return run_campaign(*options); });
}

}  // namespace nvlsim
