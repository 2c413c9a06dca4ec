#include "nvlsim/engine/fabric/event_log.h"
#include "nvlsim/base/protocol/channel_budget.h"

#include <fmt/core.h>

#include <algorithm>

namespace nvlsim {
namespace {

constexpr std::size_t kMostEvents = 100'000;

/// The longest from a fault until the recovery that it brings about.
Time time_to_notice(const LinkParameters& link, Trigger trigger) {
  if (trigger == Trigger::ErrorRate) return link.monitor.window;
  const LineFormat slowest{1, static_cast<std::uint8_t>(link.training.rate_steps - 1)};
  return link.training.lock_loss_time + (link.replay.limit + 2) * replay_timeout(link, slowest);
}

std::string detail_of(const StateChange& change, LineFormat format, const LinkParameters& link) {
  if (change.to == LinkState::Active)
    return fmt::format("{} of {} lanes at {} Gb/s", format.width(), link.lanes, lane_rate_gbps(link, format));
  const bool by_partner = change.trigger <= Trigger::GiveUp;
  return fmt::format("{}{}", by_partner ? "the partner sent " : "", name_of(change.trigger));
}

}  // namespace

EventLog::EventLog(const Topology& topology, const Parameters& parameters, const FaultSchedule& schedule)
    : topology_(topology), parameters_(parameters), schedule_(schedule), outages_(topology.ports.size()) {}

void EventLog::add_change(PortId port, const StateChange& change, LineFormat format,
                          const LinkParameters& link) {
  using enum LinkState;
  Outage& outage = outages_[index(port)];
  const Time time = relative(change.time);
  if (time == kBoot && change.to == Active && format == full_format(link) && !outage.has_failed) {
    outage.since = kNever;
    return;
  }
  if (outage.since == kNever && SetOf{Recovery, Fault}.has(change.to)) {
    const Time noticed_from = time == kBoot ? kBoot : time - time_to_notice(link, change.trigger);
    outage.since = std::min(noticed_from, outages_[index(topology_[port].peer)].since);
  }
  const bool has_cause = outage.since != kNever;
  if (has_cause) outage.causes = causes_at(port, outage.since, time);
  // A sound link that is left out along with another shares its cause.
  if (change.trigger == Trigger::Command && time == kBoot)
    outage.causes = causes_of_ports([](const Port&, const Outage& other) { return other.has_failed; });
  outage.has_failed |= change.to == Fault;
  if (change.to == Active) outage.since = kNever;
  if (is_on_dead_device(port, time)) return;
  add({change.time, topology_[port].name, std::string(name_of(change.to, link.training.states)),
       detail_of(change, format, link), has_cause ? outage.causes.text() : ""});
}

void EventLog::add_at_port(Time time, PortId port, std::string kind, std::string detail, Time span) {
  if (events_.size() > kMostEvents) return;
  add({time, topology_[port].name, std::move(kind), std::move(detail),
       causes_of_errors(schedule_, port, relative(time - span), relative(time)).text()});
}

void EventLog::add_response(Time time, std::string place, std::string kind, std::string detail,
                            std::span<const PortId> ports) {
  Causes causes;
  for (const PortId port : ports) causes.add(outages_[index(port)].causes);
  add({time, std::move(place), std::move(kind), std::move(detail), causes.text()});
}

bool EventLog::has_bad_lane(PortId port, Time time) const {
  const auto is_on_a_lane = [&](const Episode* episode) {
    return episode->fault->lane && episode->at <= relative(time) && relative(time) < episode->until;
  };
  return std::ranges::any_of(schedule_.episodes_into(port), is_on_a_lane) ||
         std::ranges::any_of(schedule_.episodes_into(topology_[port].peer), is_on_a_lane);
}

Causes EventLog::causes_of_failure(const FailureScope& scope, Time time) const {
  if (scope.kind) return causes_of_kind(schedule_, *scope.kind, relative(time));
  if (scope.link) {
    Causes causes = outages_[index(*scope.link)].causes;
    causes.add(outages_[index(topology_[*scope.link].peer)].causes);
    return causes;
  }
  const auto is_near = [&](const Port& port) {
    return std::ranges::find(scope.near, port.device) != scope.near.end();
  };
  Causes causes = causes_of_ports([&](const Port& port, const Outage& outage) {
    return outage.since != kNever && outage.has_failed && is_near(port);
  });
  if (!causes.empty()) return causes;
  if (scope.near.empty()) causes = causes_of_silence(schedule_, relative(time));
  if (causes.empty())
    causes = causes_of_ports([](const Port&, const Outage& outage) { return outage.since != kNever; });
  if (causes.empty())
    causes = causes_of_ports([](const Port&, const Outage& outage) { return outage.has_failed; });
  // What is left is damage that escaped the CRC.
  return causes.empty() ? causes_of_kind(schedule_, FaultKind::Ber, relative(time)) : causes;
}

Causes EventLog::causes_of_condition(std::span<const PortId> ports, Time time) const {
  Causes causes;
  for (const PortId port : ports) {
    Causes own = causes_holding(schedule_, topology_[port].peer, relative(time));
    own.add(causes_holding(schedule_, port, relative(time)));
    causes.add(own.empty() ? outages_[index(port)].causes : own);
  }
  return causes;
}

std::vector<Event> EventLog::events(Time start, Time end, Time now) const {
  std::vector<Event> events;
  const Time last = std::min(end, now) - start_;
  for (const Episode& episode : schedule_.episodes()) {
    if (episode.at != kBoot && episode.at > last) break;
    const std::string target(episode.target);
    Event& injected = events.emplace_back(Event{episode.at == kBoot ? 0 : start_ + episode.at, target,
                                                "injected", describe(*episode.fault), episode.name()});
    for (const PortId port : episode.channels) injected.ports.push_back(topology_[port].name);
    if (episode.until <= last)
      events.push_back(
          {start_ + episode.until, target, "repaired", describe(*episode.fault), episode.name()});
  }
  std::ranges::copy_if(events_, std::back_inserter(events),
                       [&](const Event& event) { return event.time <= now; });
  for (Event& event : events) event.time -= start;
  std::ranges::stable_sort(events, {}, &Event::time);
  return events;
}

Causes EventLog::causes_at(PortId port, Time from, Time until) const {
  Causes causes = causes_on_link(schedule_, port, topology_[port].peer, from, until);
  const LinkParameters& link = parameters_.links[topology_[port].link_class];
  if (causes.empty() && is_noisy(link)) causes.add(has_channel(link) ? "the channel's margin" : "link.ber");
  return causes;
}

template <class Wanted>
Causes EventLog::causes_of_ports(Wanted wanted) const {
  Causes causes;
  for (std::size_t port = 0; port < outages_.size(); ++port) {
    if (wanted(topology_.ports[port], outages_[port])) causes.add(outages_[port].causes);
  }
  return causes;
}

/// A dead device logs nothing.
bool EventLog::is_on_dead_device(PortId port, Time time) const {
  for (const Episode* episode : schedule_.episodes_into(port, time)) {
    if (episode->at > time) break;
    if (time < episode->until && std::ranges::binary_search(episode->devices, topology_[port].device))
      return true;
  }
  return false;
}

void EventLog::add(Event event) {
  const Time time = event.time;
  if (events_.size() < kMostEvents) events_.push_back(std::move(event));
  if (events_.size() == kMostEvents)
    events_.push_back({time, "fabric", "log_full", "later events are left out"});
}

}  // namespace nvlsim
