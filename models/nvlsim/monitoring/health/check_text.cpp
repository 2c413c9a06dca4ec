// A health report for a person.
#include <fmt/core.h>

#include <algorithm>

#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"
#include "nvlsim/monitoring/health/check.h"

namespace nvlsim {
namespace {

constexpr std::size_t kMostLines = 30;

std::string truth_check_text(const TruthCheck& check) {
  const std::string when =
      check.delay
          ? fmt::format("within {} of its start at {}", readable_time(*check.delay), readable_time(check.at))
          : fmt::format("{} {}", check.detection == Detection::FalseAlarm ? "at" : "since",
                        readable_time(check.at));
  const std::string outcome = in_words(detection_names()[index(check.detection)]);
  return fmt::format(
      "  {:<12} {}, {}{}\n", outcome, check.subject, when,
      check.warning > 0 ? fmt::format(", and {} before it was fatal", readable_time(*check.warning)) : "");
}

template <class Item, class Line>
std::string first_lines(const std::vector<Item>& items, Line line) {
  std::string text;
  for (const Item& item : std::span(items).first(std::min(kMostLines, items.size()))) text += line(item);
  return items.size() > kMostLines
             ? fmt::format("{}  and {} more, which --json lists\n", text, items.size() - kMostLines)
             : text;
}

std::string unread_text(const UnreadLines& unread) {
  constexpr std::int64_t kMostUnreadLines = 10;
  const std::int64_t shown = std::min(kMostUnreadLines, unread.count);
  std::string text = "\nNot read:\n";
  for (const auto& [file, number, line] : std::span(unread.first).first(shown))
    text += fmt::format("  {}:{}: {}\n", file, number, line);
  return shown < unread.count ? fmt::format("{}  and {} more\n", text, unread.count - shown) : text;
}

}  // namespace

std::string summarize(const HealthReport& report) {
  std::string text =
      fmt::format("Verdict: {}, by {}\n", health_names()[index(report.verdict)],
                  report.policy == HealthPolicy::Rules
                      ? "your rules"
                      : fmt::format("the {} policy", health_policy_names()[index(report.policy)]));
  if (!report.hosts.empty()) text += fmt::format("Hosts: {}, each judged alone\n", report.hosts.size());
  text += first_lines(report.ranking, [](const HostVerdict& host) {
    return fmt::format("  {:<8} {}, alarms: {}\n", health_names()[index(host.verdict)], host.host,
                       host.alarms);
  });
  if (!report.shown.empty()) text += fmt::format("Read: {}\n", join(report.shown, ", "));
  if (!report.not_shown.empty())
    text += fmt::format("Not shown, so not judged: {}\n", join(report.not_shown, ", "));
  if (!report.findings.empty()) text += "\n";
  text += first_lines(report.findings, [](const HealthFinding& finding) {
    return fmt::format(
        "  {:<8} {}{}\n",
        finding.health == MachineHealth::Healthy ? "note" : health_names()[index(finding.health)],
        finding.placed_text(),
        finding.first_seen ? fmt::format(" [at {}]", readable_time(*finding.first_seen)) : "");
  });
  if (report.unread.count > 0) text += unread_text(report.unread);
  if (!report.truth) return text;
  text += report.truth->empty() ? "\nAgainst the truth: no fault was injected, and no alarm raised\n"
                                : "\nAgainst the truth:\n" + first_lines(*report.truth, truth_check_text);
  return text + alerts_table(report.scores);
}

}  // namespace nvlsim
