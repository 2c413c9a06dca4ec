#include "nvlsim/data/faults/causes.h"

#include <fmt/core.h>

#include <algorithm>

#include "nvlsim/base/core/text.h"

namespace nvlsim {
namespace {

constexpr std::size_t kMostNamedCauses = 8;

/// How likely an episode is to have brought a link down. One that takes a signal away acts at once, so it
/// explains little once the link has got over it; errors can strike at any time.
enum class Suspicion : std::uint8_t { None, Over, OldOutage, OldErrors, NewErrors, NewOutage };

Suspicion suspicion_of(const Episode& episode, Time from, Time until) {
  using enum FaultKind;
  const Time onset = episode.onset();
  if (onset > until || onset >= episode.until) return Suspicion::None;
  switch (episode.kind()) {
    case Polarity:
    case Reversal:
    case Poison:
    case PortStall: return Suspicion::None;
    case Ber:
    case BitFlip:
    case LostAcks:
    case LostCredits:
    case Seating:
    case Cable:
    case Cooling:
      if (episode.until <= from) return Suspicion::Over;
      return onset >= from ? Suspicion::NewErrors : Suspicion::OldErrors;
    default:
      if (episode.until <= from) return Suspicion::Over;
      return onset >= from ? Suspicion::NewOutage : Suspicion::OldOutage;
  }
}

bool damages_bits(const Episode& episode) {
  using enum FaultKind;
  return episode.sets_margins() || episode.takes_lanes_away() || SetOf{Ber, BitFlip}.has(episode.kind());
}

}  // namespace

void Causes::add(const std::string& name) {
  if (std::ranges::find(names_, name) == names_.end()) names_.push_back(name);
}

void Causes::add(const Causes& others) {
  for (const std::string& name : others.names_) add(name);
}

std::string Causes::text() const {
  if (names_.size() <= kMostNamedCauses) return join(names_, "; ");
  return fmt::format("{}; {} more", join({names_.begin(), names_.begin() + kMostNamedCauses}, "; "),
                     names_.size() - kMostNamedCauses);
}

bool Causes::may_name(std::string_view text, std::string_view name) {
  const std::vector<std::string_view> names = split(text, ';');
  return names.size() > kMostNamedCauses || std::ranges::find(names, name, trim) != names.end();
}

Causes causes_on_link(const FaultSchedule& schedule, PortId port, PortId peer, Time from, Time until) {
  Suspicion highest = Suspicion::Over;
  std::vector<const Episode*> suspects;
  Causes hindrances;
  for (const PortId receiver : {std::min(port, peer), std::max(port, peer)}) {
    for (const Episode* episode : schedule.episodes_into(receiver, from)) {
      if (episode->at > until) break;
      // It starts no trouble, but lets none end.
      if (episode->kind() == FaultKind::NoLock && episode->until > from) hindrances.add(episode->name());
      const Suspicion suspicion = suspicion_of(*episode, from, until);
      if (suspicion > highest) suspects.clear();
      highest = std::max(highest, suspicion);
      if (suspicion == highest) suspects.push_back(episode);
    }
  }
  // The last to have ended may be of a harmless kind, and hide one that was not.
  for (const PortId receiver : {port, peer}) {
    if (!suspects.empty()) break;
    std::ranges::copy_if(
        schedule.episodes_into(receiver), std::back_inserter(suspects),
        [&](const Episode* episode) { return suspicion_of(*episode, from, until) == Suspicion::Over; });
  }
  if (highest == Suspicion::Over && !suspects.empty())
    suspects = {*std::ranges::max_element(suspects, {}, &Episode::until)};
  Causes causes;
  for (const Episode* suspect : suspects) causes.add(suspect->name());
  causes.add(hindrances);
  return causes;
}

Causes causes_of_errors(const FaultSchedule& schedule, PortId receiver, Time from, Time until) {
  Causes causes;
  for (const Episode* episode : schedule.episodes_into(receiver, from)) {
    if (episode->at > until) break;
    if (damages_bits(*episode) && episode->until > from) causes.add(episode->name());
  }
  return causes;
}

Causes causes_holding(const FaultSchedule& schedule, PortId receiver, Time time) {
  Causes causes;
  for (const Episode* episode : schedule.episodes_into(receiver, time)) {
    if (episode->at > time) break;
    if (episode->holds_at(time) && !SetOf{FaultKind::Polarity, FaultKind::Reversal}.has(episode->kind()))
      causes.add(episode->name());
  }
  return causes;
}

Causes causes_of_silence(const FaultSchedule& schedule, Time time) {
  Causes causes;
  for (const Episode& episode : schedule.episodes()) {
    const bool stalls = episode.kind() == FaultKind::PortStall || !episode.devices.empty();
    if (stalls && episode.holds_at(time)) causes.add(episode.name());
  }
  return causes;
}

Causes causes_of_kind(const FaultSchedule& schedule, FaultKind kind, Time time) {
  Causes lasting;
  Causes over;
  for (const Episode& episode : schedule.episodes()) {
    if (episode.kind() == kind && episode.at <= time)
      (episode.until >= time ? lasting : over).add(episode.name());
  }
  return lasting.empty() ? over : lasting;
}

}  // namespace nvlsim
