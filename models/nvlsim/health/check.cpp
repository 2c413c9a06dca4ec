#include "nvlsim/health/check.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "nvlsim/core/text.h"
#include "nvlsim/core/units.h"
#include "nvlsim/telemetry/wiring.h"
#include "nvlsim/topology/names.h"

namespace nvlsim {
namespace {

constexpr std::size_t kMostLines = 30;

/// Hopper can answer 0 for DCGM's older totals whatever happens, and generation 5 lacks those counters.
bool can_move(CounterSlot slot, bool is_older, const Evidence& evidence) {
  const int generation = evidence.parameters ? evidence.parameters->link.generation : 0;
  if (generation > 4) return counter(slot.id).family != CounterFamily::DataLink;
  return !is_older || generation != 4 ||
         evidence.parameters->counters.hopper_older_fields == OlderFields::Counted;
}

class Coverage {
 public:
  explicit Coverage(const Evidence& evidence) : evidence_(evidence) {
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

void conclude(HealthReport& report) {
  std::ranges::stable_sort(report.findings, std::greater(), &HealthFinding::health);
  report.verdict = report.findings.empty() ? MachineHealth::Healthy : report.findings.front().health;
}

/// A fault that a run was given, with both ends of each of its links.
struct Injury {
  std::string name;
  Time at;
  std::set<PortName> places;  // and the devices that they are on
  std::optional<Time> caught;
};

std::vector<Injury> injuries_until(Time end, const Host& host) {
  const Topology& topology = host.topology();
  std::map<PortName, PortName> peers;
  for (const Port& port : topology.ports)
    peers[name_of(topology, topology[port.peer].peer)] = name_of(topology, port.peer);
  std::vector<Injury> injuries;
  std::set<std::string> known;
  for (const Event& event : host.result().events) {
    const std::string name = fmt::format("{}: {}", printable(event.place), printable(event.detail));
    // A fault that comes and goes is reckoned from its first time.
    if (event.kind != "injected" || event.time > end || !known.insert(name).second) continue;
    Injury& injury = injuries.emplace_back(Injury{name, std::max<Time>(0, event.time)});
    for (const PortName port : ports_struck_by(event, topology))
      injury.places.insert({port, port.owner(), peers[port], peers[port].owner()});
  }
  return injuries;
}

/// Marks the faults that an alarm points at, and says whether there is one.
bool credit_alarm(const HealthFinding& alarm, Time now, std::vector<Injury>& injuries) {
  bool is_true = false;
  for (Injury& injury : injuries) {
    const bool is_meant =
        std::ranges::any_of(alarm.places, [&](PortName place) { return injury.places.contains(place); });
    if (injury.at > now || !is_meant) continue;
    is_true = true;
    if (!injury.caught) injury.caught = now;
  }
  return is_true;
}

std::string reckoning_text(const Reckoning& reckoning) {
  const std::string when =
      reckoning.delay ? fmt::format("within {} of its start at {}", readable_time(*reckoning.delay),
                                    readable_time(reckoning.at))
                      : fmt::format("{} {}", reckoning.detection == Detection::Missed ? "since" : "at",
                                    readable_time(reckoning.at));
  std::string outcome = detection_names()[index(reckoning.detection)];
  std::ranges::replace(outcome, '_', ' ');
  return fmt::format("  {:<12} {}, {}\n", outcome, reckoning.subject, when);
}

template <class Item, class Line>
std::string first_lines(const std::vector<Item>& items, Line line) {
  std::string text;
  for (const Item& item : std::span(items).first(std::min(kMostLines, items.size()))) text += line(item);
  return items.size() > kMostLines
             ? fmt::format("{}  and {} more, which --json lists\n", text, items.size() - kMostLines)
             : text;
}

}  // namespace

const std::vector<std::string>& health_names() {
  static const std::vector<std::string> names{"healthy", "unknown", "suspect", "faulty"};
  return names;
}

const std::vector<std::string>& health_policy_names() {
  static const std::vector<std::string> names{"dcgm", "dcgm-lifetime", "strict"};
  return names;
}

const std::vector<std::string>& detection_names() {
  static const std::vector<std::string> names{"caught", "missed", "false_alarm"};
  return names;
}

std::string places_text(const std::vector<PortName>& places) {
  std::vector<int> links;
  std::vector<std::string> names;
  for (const PortName place : places) {
    links.push_back(place.link);
    names.push_back(place.text());
  }
  if (places.empty() || places.front().link == PortName::kWholeDevice) return join(names, " and ");
  return fmt::format("{}.{}{}", places.front().owner().text(),
                     port_stem(places.front().kind, LinkKind::NvLink), as_ranges(links));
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
  Coverage(evidence).tell(report);
  conclude(report);
  return report;
}

HealthReport check_health(const Host& host, std::size_t last, HealthPolicy policy) {
  HealthReport report = check_health(evidence_from(host, std::nullopt, last), policy);
  std::vector<Injury> injuries = injuries_until(host.times()[last], host);
  std::vector<Reckoning> false_alarms;
  // The monitor's alarms take the place of those over the whole run, which a reset or a mean can hide.
  std::erase_if(report.findings, std::mem_fn(&HealthFinding::is_alarm));
  std::map<std::pair<std::vector<PortName>, std::string>, HealthFinding> alarms;
  for (std::size_t reading = 0; reading <= last; ++reading) {
    const Time now = host.times()[reading];
    const std::optional<std::size_t> first = reading > 0 ? std::optional(reading - 1) : std::nullopt;
    for (HealthFinding& alarm : check_health(evidence_from(host, first, reading), policy).findings) {
      if (!alarm.is_alarm()) continue;
      const bool is_true = credit_alarm(alarm, now, injuries);
      alarm.first_seen = now;
      if (alarms.try_emplace({alarm.places, alarm.rule}, alarm).second && !is_true)
        false_alarms.push_back(
            {Detection::FalseAlarm, fmt::format("{}: {}", places_text(alarm.places), alarm.rule), now});
    }
  }
  for (auto& [key, alarm] : alarms) report.findings.push_back(std::move(alarm));
  conclude(report);
  report.truth.emplace();
  for (const Injury& injury : injuries) {
    report.truth->push_back({injury.caught ? Detection::Caught : Detection::Missed, injury.name, injury.at,
                             injury.caught ? std::optional(*injury.caught - injury.at) : std::nullopt});
  }
  report.truth->insert(report.truth->end(), false_alarms.begin(), false_alarms.end());
  return report;
}

std::string summarize(const HealthReport& report) {
  std::string text = fmt::format("Verdict: {}, by the {} policy\n", health_names()[index(report.verdict)],
                                 health_policy_names()[index(report.policy)]);
  if (!report.shown.empty()) text += fmt::format("Read: {}\n", join(report.shown, ", "));
  if (!report.not_shown.empty())
    text += fmt::format("Not shown, so not judged: {}\n", join(report.not_shown, ", "));
  if (!report.findings.empty()) text += "\n";
  text += first_lines(report.findings, [](const HealthFinding& finding) {
    return fmt::format(
        "  {:<8} {}{}{}{}\n",
        finding.health == MachineHealth::Healthy ? "note" : health_names()[index(finding.health)],
        places_text(finding.places), finding.places.empty() ? "" : ": ", finding.text,
        finding.first_seen ? fmt::format(" [at {}]", readable_time(*finding.first_seen)) : "");
  });
  if (!report.truth) return text;
  if (report.truth->empty())
    return text + "\nAgainst the truth: no fault was injected, and no alarm raised\n";
  return text + "\nAgainst the truth:\n" + first_lines(*report.truth, reckoning_text);
}

}  // namespace nvlsim
