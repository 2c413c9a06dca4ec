#include "nvlsim/monitoring/health/alert_rules.h"

#include <algorithm>

#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/toml_file.h"
#include "nvlsim/base/core/units.h"
#include "nvlsim/monitoring/telemetry/catalogue_text.h"
#include "nvlsim/monitoring/telemetry/packed_ber.h"

namespace nvlsim {
namespace {

constexpr std::size_t kMostRules = 100;

AlertRule read_rule(const TomlValue& table) {
  table.allow_only({"name", "counter", "window", "threshold"});
  const TomlValue& named = table.at("counter");
  AlertRule rule{.slots = named.read(slots_called),
                 .threshold = table.at("threshold").read([](std::string_view text) {
                   return require_in_range(parse_number(text), 0, 1e19);
                 })};
  const Counter& row = counter(rule.slots[0].id);
  if (!row.is_by_link())
    throw InputError("{}: {} is no count of a link; expected one that is", named.where(), row.name);
  if (const TomlValue* window = table.find("window")) {
    rule.window = window->read(parse_time);
    if (rule.window == 0 || row.is_ber())
      throw InputError("{}: leave it out for the counter's own value{}", window->where(),
                       row.is_ber() ? ", as a rate does not rise by counts" : "");
  }
  const TomlValue* name = table.find("name");
  rule.name = printable(name != nullptr && !name->text().empty()
                            ? name->text()
                            : fmt::format("{} > {}{}", named.text(), rule.threshold,
                                          rule.window ? " in " + readable_time(*rule.window) : ""));
  return rule;
}

}  // namespace

std::optional<double> AlertRule::reading(const CounterValues& values) const {
  std::optional<double> total;
  for (const CounterSlot slot : slots) {
    const std::optional<Count> value = value_of(values, slot);
    if (!value) continue;
    const Counter& row = counter(slot.id);
    // The clean codewords of bin 0 count only if the rule is about them alone.
    const bool is_clean =
        row.is_zero(*value) || (row.form == CounterForm::ByBin && slot.element == 0 && slots.size() > 1);
    const double figure = is_clean       ? 0
                          : row.is_ber() ? unpack_ber(without_clean_links(*value))
                                         : static_cast<double>(*value);
    total = row.is_ber() ? std::max(total.value_or(0), figure) : total.value_or(0) + figure;
  }
  return total;
}

HealthFinding AlertRule::alarm(PortName place, double figure) const {
  return {MachineHealth::Faulty,
          name,
          {place},
          window ? fmt::format("{}: it rose by {:.6g} in {}", name, figure, readable_time(*window))
                 : fmt::format("{}: it is {:.6g}", name, figure)};
}

std::vector<AlertRule> read_alert_rules(const std::string& path) {
  const TomlValue file = read_toml_file(path);
  file.allow_only({"rule"});
  std::vector<AlertRule> rules;
  for (const TomlValue& table : file.at("rule").items()) {
    const AlertRule rule = read_rule(table);
    if (std::ranges::count(rules, rule.name, &AlertRule::name) > 0)
      throw InputError("{}: a second rule is called {}", table.line(), in_quotes(rule.name));
    rules.push_back(rule);
    if (rules.size() > kMostRules) throw InputError("{}: the limit is {} rules", table.line(), kMostRules);
  }
  if (rules.empty()) throw InputError("{}: expected at least one [[rule]]", printable(path));
  return rules;
}

HealthFindings apply_rules(const Evidence& evidence, const std::vector<AlertRule>& rules) {
  struct Readings {
    CounterValues values;
    CounterValues rises;
  };
  std::map<PortName, Readings> by_place;
  for (const Observation& seen : evidence.observations()) {
    by_place[seen.place].values[seen.slot] = seen.value;
    by_place[seen.place].rises[seen.slot] = seen.growth();
  }
  HealthFindings findings;
  for (const AlertRule& rule : rules) {
    // Readings that lie further apart than the window give only the mean.
    const double share =
        rule.window && evidence.elapsed > rule.window ? in_units(*rule.window, *evidence.elapsed) : 1;
    bool is_shown = false;
    for (const auto& [place, readings] : by_place) {
      const std::optional<double> figure = rule.reading(rule.window ? readings.rises : readings.values);
      is_shown |= figure.has_value();
      if (figure.value_or(0) * share <= rule.threshold) continue;
      findings.push_back(rule.alarm(place, *figure * share));
      if (!rule.window || evidence.elapsed) continue;
      findings.back().health = MachineHealth::Suspect;
      findings.back().text = fmt::format(
          "{}: it rose by {:.6g}; --elapsed would say whether within the window", rule.name, *figure);
    }
    if (!is_shown)
      findings.push_back({MachineHealth::Unknown, rule.name, {}, rule.name + ": its counter is not shown"});
  }
  return findings;
}

}  // namespace nvlsim
