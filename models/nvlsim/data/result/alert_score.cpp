#include <fmt/core.h>

#include <algorithm>

#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"
#include "nvlsim/data/result/result.h"

namespace nvlsim {

AlertScore& AlertScore::operator+=(const AlertScore& other) {
  caught += other.caught;
  missed += other.missed;
  harmless += other.harmless;
  false_alarms += other.false_alarms;
  warnings.insert(warnings.end(), other.warnings.begin(), other.warnings.end());
  return *this;
}

std::optional<Time> AlertScore::median_warning() const {
  if (warnings.empty()) return std::nullopt;
  std::vector<Time> sorted = warnings;
  std::ranges::sort(sorted);
  return sorted[(sorted.size() - 1) / 2];
}

std::string alerts_table(const std::vector<AlertScore>& scores) {
  if (scores.empty()) return "";
  constexpr std::string_view kRow = "{:>7}{:>8}{:>10}{:>14}{:>16}  {}\n";
  std::string text =
      '\n' + fmt::format(kRow, "caught", "missed", "harmless", "false alarms", "median warning", "rule");
  for (const AlertScore& score : scores) {
    const std::optional<Time> warning = score.median_warning();
    text += fmt::format(kRow, score.caught, score.missed, score.harmless, score.false_alarms,
                        warning ? readable_time(*warning) : "-", printable(score.rule));
  }
  return text;
}

}  // namespace nvlsim
