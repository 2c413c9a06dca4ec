// A monitor that looks at every reading of a result, with a policy or with the user's rules.
#include <algorithm>
#include <functional>
#include <utility>

#include "nvlsim/base/core/units.h"
#include "nvlsim/monitoring/health/check.h"

namespace nvlsim {
namespace {

/// Between two readings of a port its counts rise evenly, so a window's rise turns only at them, or a window
/// later.
std::set<std::size_t> telling_readings(const Host& host, const Host::VisiblePort& port, const AlertRule& rule,
                                       std::size_t last) {
  std::set<std::size_t> readings{last};
  const std::vector<PortHistory>& histories = host.result().samples.ports;
  if (histories.empty() || histories[port.position].read_at.empty()) {
    for (std::size_t reading = 0; reading < last; ++reading) readings.insert(readings.end(), reading);
    return readings;
  }
  for (const std::size_t reading : histories[port.position].read_at) {
    for (const Time later : {Time{0}, rule.window.value_or(0)})
      readings.insert(std::min(last, host.reading_at(later_by(host.times()[reading], later))));
  }
  return readings;
}

/// Where the samples are further apart than the window, this is its share of their rise.
double rise_in_window(const Host& host, const Host::VisiblePort& port, const AlertRule& rule,
                      std::size_t reading) {
  const std::vector<Time>& times = host.times();
  const auto value_at = [&](std::size_t at) { return rule.reading(host.values_at(port, at)).value_or(0); };
  const double now = value_at(reading);
  if (!rule.window || times[reading] < *rule.window) return now;
  const Time from = times[reading] - *rule.window;
  const bool is_sampled = from >= times.front();
  const double then = is_sampled ? value_at(host.reading_at(from)) : 0;
  const Time span = times[reading] - (is_sampled ? times[host.reading_at(from)] : 0);
  // A counter that has fallen was cleared.
  return (now < then ? now : now - then) * in_units(*rule.window, span);
}

/// `on_alarm` returns whether it wants to hear of more.
void watch_port(const Host& host, const Host::VisiblePort& port, const AlertRule& rule, std::size_t last,
                const std::function<bool(const HealthFinding& alarm)>& on_alarm) {
  for (const std::size_t reading : telling_readings(host, port, rule, last)) {
    const double figure = rise_in_window(host, port, rule, reading);
    if (figure <= rule.threshold) continue;
    HealthFinding alarm = rule.alarm(port.name, figure);
    alarm.first_seen = host.times()[reading];
    if (!on_alarm(alarm)) return;
  }
}

}  // namespace

HealthReport check_health(const Host& host, std::size_t last, HealthPolicy policy) {
  HealthReport report = check_health(as_tools_show(evidence_from(host, std::nullopt, last)), policy);
  Scorecard scorecard(host, last);
  // The monitor's alarms take the place of those over the whole run, which a reset or a mean can hide.
  std::erase_if(report.findings, std::mem_fn(&HealthFinding::is_alarm));
  std::map<std::pair<std::vector<PortName>, std::string>, HealthFinding> alarms;
  for (std::size_t reading = 0; reading <= last; ++reading) {
    const std::set<PortName> devices = host.devices_read_at(reading == last ? 0 : reading);
    if (devices.empty()) continue;
    const std::optional<std::size_t> first = reading > 0 ? std::optional(reading - 1) : std::nullopt;
    for (HealthFinding& alarm :
         check_health(as_tools_show(evidence_from(host, devices, first, reading)), policy).findings) {
      if (!alarm.is_alarm()) continue;
      alarm.first_seen = host.times()[reading];
      scorecard.add(alarm, *alarm.first_seen);
      alarms.try_emplace({alarm.places, alarm.rule}, alarm);
    }
  }
  for (auto& [key, alarm] : alarms) report.findings.push_back(std::move(alarm));
  report.conclude();
  report.truth = scorecard.truth();
  return report;
}

HealthReport check_rules(const Host& host, std::size_t last, const std::vector<AlertRule>& rules) {
  HealthReport report{.policy = HealthPolicy::Rules};
  const Scorecard blank(host, last);
  Scorecard together = blank;
  const bool has_resets = host.has_resets(last);
  for (const AlertRule& rule : rules) {
    Scorecard own = blank;
    bool is_shown = false;
    for (const Host::VisiblePort& port : host.ports()) {
      if (port.name.kind == DeviceKind::NvSwitch && !tools_show_switches(host.parameters().link)) continue;
      const std::optional<double> total = rule.reading(host.values_at(port, last));
      is_shown |= total.has_value();
      if (!total || (*total <= rule.threshold && !has_resets && !counter(rule.slots[0].id).is_ber()))
        continue;
      watch_port(host, port, rule, last, [&, is_first = true](const HealthFinding& alarm) mutable {
        if (std::exchange(is_first, false)) report.findings.push_back(alarm);
        for (Scorecard* scorecard : {&own, &together}) scorecard->add(alarm, *alarm.first_seen);
        return blank.has_fault(port.name);
      });
    }
    if (!is_shown)
      report.findings.push_back(
          {MachineHealth::Unknown, rule.name, {}, rule.name + ": no tool on these hosts shows its counter"});
    report.scores.push_back(own.score(rule.name));
  }
  report.conclude();
  report.truth = together.truth();
  return report;
}

}  // namespace nvlsim
