// Which links are sick, in which way, and by what signs.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "nvlsim/monitoring/diagnosis/diagnosis.h"
#include "nvlsim/monitoring/diagnosis/noise.h"
#include "nvlsim/monitoring/health/check.h"
#include "nvlsim/monitoring/telemetry/kernel_codes.h"
#include "nvlsim/monitoring/telemetry/smi.h"
#include "nvlsim/monitoring/telemetry/wiring.h"

namespace nvlsim {
namespace {

/// Errors that FEC corrects make a suspect of a link only above the background, and far above the other
/// links'.
constexpr double kTimesTheUsualCorrections = 100;
/// In a short run, one error of the background would pass for a high rate.
constexpr Count kFewestCorrections = 4;
constexpr Count kFailuresOfDeadLink = 3;
/// Errors on the way in cost a port some ACKs. They explain this many resends for each, while it is sending.
constexpr double kResendsPerErrorIn = 0.05;
/// Where the text does not show how much that was.
constexpr double kUsualSendingShare = 0.1;

void append(std::vector<std::string>& to, const std::vector<std::string>& more) {
  to.insert(to.end(), more.begin(), more.end());
}

class Diagnoser {
 public:
  explicit Diagnoser(const Evidence& evidence) : evidence_(evidence), signs_(signs_by_port(evidence)) {
    std::vector<Count> corrections;
    for (const auto& [port, signs] : signs_) {
      if (signs.shows(Symptom::Corrected)) corrections.push_back(signs.moved(Symptom::Corrected));
    }
    std::ranges::sort(corrections);
    usual_corrections_ = corrections.size() > 1 ? corrections[(corrections.size() - 1) / 2] : 0;
    evidence.now.for_each_link([&](PortName port, const LinkReading& link) {
      if (link.peer) peers_[port] = *link.peer;
    });
  }

  /// Each link is settled by the first of these that finds something on it.
  std::vector<SuspectLink> suspects() {
    pair_loose_ends();
    find_lost_gpus();
    find_dead_links();
    find_narrow_links();
    find_logged_links();
    find_noisy_links();
    return std::move(suspects_);
  }

 private:
  const PortSigns& at(std::optional<PortName> port) const {
    static const PortSigns unseen;
    return port && signs_.contains(*port) ? signs_.at(*port) : unseen;
  }

  std::optional<PortName> peer_of(PortName port) const {
    return peers_.contains(port) ? std::optional(peers_.at(port)) : std::nullopt;
  }

  bool receives_errors(const PortSigns& signs) const {
    if (signs.moved(Symptom::Damage) > 0) return true;
    if (!evidence_.parameters) return false;
    const LinkParameters& link = evidence_.parameters->link;
    const Count corrected = signs.moved(Symptom::Corrected);
    if (corrected == 0) {
      const std::optional<FecHistogram> histogram = signs.histogram(link, 1);
      return histogram && ber_in(*histogram, link) > kHighestBackgroundBer;
    }
    if (static_cast<double>(corrected) <= kTimesTheUsualCorrections * static_cast<double>(usual_corrections_))
      return false;
    const std::optional<ErrorTally> tally = signs.received(link);
    return tally && static_cast<double>(tally->count) > kHighestBackgroundBer * tally->wire_bits &&
           (corrected >= kFewestCorrections || link.ber == 0);
  }

  bool sends_errors(const PortSigns& signs) const {
    const auto damage = static_cast<double>(signs.moved(Symptom::Damage));
    const auto resends = static_cast<double>(signs.moved(Symptom::Resend));
    if (resends == 0 || damage == 0) return resends > 0;
    if (!evidence_.parameters || signs.is_stuck(Symptom::Damage)) return false;
    const LinkParameters& link = evidence_.parameters->link;
    const double of_recoveries =
        static_cast<double>(signs.moved(Symptom::Recovery)) * (link.replay.limit + 2);
    const double of_lost_acks =
        kResendsPerErrorIn * damage * signs.sending_share(link).value_or(kUsualSendingShare);
    return resends / resends_per_retry(link) > of_recoveries + of_lost_acks + 3 * std::sqrt(of_lost_acks) + 1;
  }

  /// Whether the link may lead to another GPU, and the text does not say to which.
  bool is_loose_end(PortName port) const {
    if (port.kind != DeviceKind::Gpu || evidence_.is_wiring_shown(port)) return false;
    if (const std::optional<PortName> peer = peer_of(port))
      return !evidence_.is_simulated && peer->kind == DeviceKind::Gpu;
    const int generation = evidence_.parameters ? evidence_.parameters->link.generation : 0;
    const bool has_few_gpus = evidence_.now.gpus.rbegin()->second.index < 4;
    return generation <= 2 || (generation <= 4 && has_few_gpus);
  }

  /// Resends at one GPU and errors at another are likely the ends of one link, and so are two dead links,
  /// which `nvlink -R` leaves out.
  void pair_loose_ends() {
    std::vector<PortName> senders;
    std::vector<PortName> receivers;
    for (const auto& [port, signs] : signs_) {
      const PortSigns& far = at(peer_of(port));
      if (!is_loose_end(port)) continue;
      if (sends_errors(signs) && far.moved(Symptom::Damage) == 0) senders.push_back(port);
      if (signs.moved(Symptom::Damage) > 0 && far.moved(Symptom::Resend) == 0) receivers.push_back(port);
    }
    if (senders.size() == 1 && receivers.size() == 1) guess_link(senders[0], receivers[0]);
    std::vector<PortName> dead;
    for (const auto& [number, gpu] : evidence_.now.gpus) {
      for (const int link : evidence_.dead_links(number)) dead.push_back({DeviceKind::Gpu, number, link});
    }
    if (dead.size() == 2 && is_loose_end(dead[0]) && is_loose_end(dead[1]) && peer_of(dead[0]) != dead[1])
      guess_link(dead[0], dead[1]);
  }

  void guess_link(PortName one, PortName other) {
    if (one.device == other.device) return;
    peers_[one] = other;
    peers_[other] = one;
    guessed_.insert({one, other});
  }

  /// Nothing if the link is settled already.
  std::optional<SuspectLink> settle(LinkCondition condition, PortName port) {
    std::optional<PortName> peer = peer_of(port);
    if (settled_.contains(port) || settled_.contains(port.owner()) ||
        (peer && (settled_.contains(*peer) || lost_.contains(peer->owner()))))
      return std::nullopt;
    if (!port.is_whole_device()) settled_.insert(port);
    if (peer && peer->kind == DeviceKind::Gpu && port.kind != DeviceKind::Gpu) std::swap(port, *peer);
    SuspectLink suspect{.condition = condition, .port = port, .peer = peer};
    if (!peer && evidence_.is_wiring_shown(port)) {
      const RemoteEnd& remote = evidence_.now.device(port)->remotes.at(port.link);
      suspect.address =
          remote.bus_id == kNoBusId ? "a switch" : fmt::format("port {} of {}", remote.link, remote.bus_id);
    }
    suspect.recoveries = std::max(at(port).moved(Symptom::Recovery), at(peer).moved(Symptom::Recovery));
    return suspect;
  }

  Way way_of(const SuspectLink& suspect) const {
    const PortSigns& near = at(suspect.port);
    const PortSigns& far = at(suspect.peer);
    const bool into = receives_errors(near) || (sends_errors(far) && !near.shows(Symptom::Damage));
    const bool out_of =
        receives_errors(far) ||
        (sends_errors(near) && (near.moved(Symptom::Damage) == 0 || !far.shows(Symptom::Damage)));
    if (into || out_of) return into && out_of ? Way::Both : into ? Way::Rx : Way::Tx;
    // A receiver sees garbage before it loses its lock. If this one saw none, the other did.
    return suspect.recoveries > 0 && near.shows(Symptom::Damage) && !far.shows(Symptom::Damage)
               ? Way::Tx
               : Way::Unknown;
  }

  void add(SuspectLink suspect, Way way, Count outages = 0) {
    suspect.way = way;
    if (way == Way::Rx || way == Way::Tx)
      suspect.lane = at(way == Way::Rx ? suspect.port : suspect.peer).noisy_lane();
    for (const std::optional<PortName>& end : {suspect.port, suspect.peer}) {
      if (at(end).moved(Symptom::Damage) == 0 && receives_errors(at(end)))
        append(suspect.reasons, at(end).reasons(Symptom::Corrected));
      for (const Symptom symptom : {Symptom::Damage, Symptom::Resend, Symptom::Recovery})
        append(suspect.reasons, at(end).reasons(symptom));
    }
    if (suspect.condition == LinkCondition::Noisy && way == Way::Rx &&
        at(suspect.port).moved(Symptom::Resend) > 0 && !sends_errors(at(suspect.port)) &&
        !at(suspect.peer).shows(Symptom::Damage))
      suspect.reasons.emplace_back(
          "these errors may have cost the ACKs for those resends, or the way out may have a few errors too");
    if (suspect.port && guessed_.contains(*suspect.port))
      suspect.reasons.emplace_back(
          "the text does not show this link's wiring, so its ends are paired by their symptoms");
    if (suspect.condition == LinkCondition::Noisy && evidence_.parameters)
      signs_of(suspect, way).measure(suspect, outages);
    suspects_.push_back(std::move(suspect));
  }

  DirectionSigns signs_of(const SuspectLink& suspect, Way way) const {
    const std::optional<PortName> receiver = way == Way::Rx ? suspect.port : suspect.peer;
    const bool is_total = receiver && receiver->is_whole_device() &&
                          evidence_.now.gpus.contains(receiver->device) && receiver->kind == DeviceKind::Gpu;
    const std::size_t links =
        is_total ? evidence_.expected_links(receiver->device).value_or(ExpectedLinks{}).wired.size() : 1;
    return {at(receiver), at(way == Way::Rx ? suspect.peer : suspect.port), evidence_.parameters->link,
            std::max(1, static_cast<int>(links))};
  }

  void find_lost_gpus() {
    std::set<std::string> told;
    for (const KernelMessage& message : evidence_.now.log) {
      if (message.source != DeviceKind::Gpu || message.code != kXidFallenOffBus ||
          !told.insert(message.bus_id).second)
        continue;
      SuspectLink& suspect =
          suspects_.emplace_back(SuspectLink{.condition = LinkCondition::GpuLost,
                                             .address = message.bus_id,
                                             .reasons = {"Xid 79; the far ends of its links fail after it"}});
      has_unnamed_lost_gpu_ |= !message.device;
      if (!message.device) continue;
      suspect.port = {DeviceKind::Gpu, *message.device};
      settled_.insert(*suspect.port);
      lost_.insert(*suspect.port);
    }
  }

  void find_dead_links() {
    HealthFindings findings;
    check_links(evidence_, HealthPolicy::Dcgm, findings);
    // The matrix adds nothing to the state of each link.
    if (std::ranges::none_of(findings, &HealthFinding::is_alarm)) check_matrix(evidence_, findings);
    // A GPU that has lost every link explains the far ends of them all, so it goes first.
    for (const bool whole_gpus : {true, false}) {
      for (const HealthFinding& finding : findings) {
        if (finding.is_alarm() && finding.rule != "narrow_link" && has_lost_all(finding) == whole_gpus)
          add_dead(finding);
      }
    }
  }

  bool has_lost_all(const HealthFinding& finding) const {
    const PortName first = finding.places.front();
    if (finding.rule != "link_down" || first.kind != DeviceKind::Gpu) return false;
    const std::optional<ExpectedLinks> expected = evidence_.expected_links(first.device);
    return first.is_whole_device() ||
           (expected && expected->wired.size() > 1 && finding.places.size() == expected->wired.size());
  }

  void add_dead(const HealthFinding& finding) {
    const PortName owner = finding.places.front().owner();
    if (finding.rule == "topology") {
      suspects_.push_back({.condition = LinkCondition::LinksMissing,
                           .port = owner,
                           .reasons = {places_text(finding.places) + " " + finding.text}});
    } else if (!has_lost_all(finding)) {
      for (const PortName port : finding.places) {
        std::optional<SuspectLink> suspect = settle(LinkCondition::Down, port);
        if (!suspect) continue;
        suspect->reasons = {port.text() + " is inactive"};
        add(*suspect, way_of(*suspect));
      }
    } else if (settled_.insert(owner).second) {
      lost_.insert(owner);
      suspects_.push_back(
          {.condition = LinkCondition::Down, .port = owner, .reasons = {"all its links are inactive"}});
    }
  }

  void find_narrow_links() {
    evidence_.now.for_each_link([&](PortName port, const LinkReading& link) {
      const double share = evidence_.rate_share(link);
      std::optional<SuspectLink> suspect =
          share < kLeastRateShare ? settle(LinkCondition::Narrow, port) : std::nullopt;
      if (!suspect) return;
      suspect->rate_share = share;
      suspect->reasons = {fmt::format("{} runs at {}", port.text(), speed_text(link.mbytes_per_s))};
      add(*suspect, way_of(*suspect));
    });
  }

  void find_logged_links() {
    std::set<std::pair<std::string, int>> told;
    for (const KernelMessage& message : evidence_.now.log) {
      const bool is_sxid = message.source == DeviceKind::NvSwitch;
      const bool tells_of_dead_link = message.code == kXidNvlinkError || message.code == kXidTrainingFailed ||
                                      message.code == kXidLinkEvent;
      const bool is_first_cause = is_sxid ? !has_unnamed_lost_gpu_ : tells_of_dead_link;
      if (!is_first_cause || !message.is_fatal || !message.link ||
          !told.emplace(message.bus_id, *message.link).second)
        continue;
      std::optional<SuspectLink> suspect =
          SuspectLink{.condition = LinkCondition::Down,
                      .address = fmt::format("link {} of {}", *message.link, message.bus_id)};
      if (message.device) {
        const PortName port{message.source, *message.device, *message.link};
        learn_peer_from_system(port);
        const LinkReading* link = evidence_.now.link(port);
        suspect = settle(
            link != nullptr && link->status == LinkStatus::Up ? LinkCondition::Flapping : LinkCondition::Down,
            port);
      }
      if (!suspect) continue;
      suspect->has_died = true;
      suspect->reasons = {message.title()};
      add(*suspect, way_of(*suspect));
    }
  }

  void learn_peer_from_system(PortName port) {
    if (!evidence_.topology || peers_.contains(port)) return;
    const auto found = std::ranges::find(evidence_.topology->ports, port.text(), &Port::name);
    if (found != evidence_.topology->ports.end()) peers_[port] = name_of(*evidence_.topology, found->peer);
  }

  void find_noisy_links() {
    // Receivers go first, so that a link between two GPUs is named where its errors are.
    for (const auto& [port, signs] : signs_) {
      if (receives_errors(signs)) add_noisy(port);
    }
    for (const auto& [port, signs] : signs_) {
      if (!receives_errors(signs) && (sends_errors(signs) || signs.moved(Symptom::Recovery) > 0))
        add_noisy(port);
    }
  }

  void add_noisy(PortName port) {
    learn_peer_from_system(port);
    std::optional<SuspectLink> suspect = settle(LinkCondition::Noisy, port);
    if (!suspect) return;
    const Way way = way_of(*suspect);
    std::vector<Way> noisy;
    for (const Way each : {Way::Rx, Way::Tx}) {
      const PortSigns& receiver = at(each == Way::Rx ? suspect->port : suspect->peer);
      const PortSigns& sender = at(each == Way::Rx ? suspect->peer : suspect->port);
      if ((way == each || way == Way::Both) && (receives_errors(receiver) || sends_errors(sender)))
        noisy.push_back(each);
    }
    const auto explains_recoveries = [&](Way each) {
      return !evidence_.parameters || signs_of(*suspect, each).explains(suspect->recoveries);
    };
    const Count outages =
        suspect->recoveries > 0 && std::ranges::none_of(noisy, explains_recoveries) ? suspect->recoveries : 0;
    if (outages > 0) {
      SuspectLink flapping = *suspect;
      flapping.condition = LinkCondition::Flapping;
      flapping.has_died = at(suspect->port).failed_recoveries() >= kFailuresOfDeadLink;
      add(std::move(flapping), way);
      std::erase_if(noisy, [&](Way each) { return !signs_of(*suspect, each).has_noise_beyond(outages); });
    }
    for (const Way each : noisy) add(*suspect, each, outages);
  }

  const Evidence& evidence_;
  std::map<PortName, PortSigns> signs_;
  std::map<PortName, PortName> peers_;
  Count usual_corrections_;
  std::set<PortName> guessed_;
  std::set<PortName> settled_;  // links, and devices with all their links
  std::set<PortName> lost_;     // devices that have no link left
  bool has_unnamed_lost_gpu_ = false;
  std::vector<SuspectLink> suspects_;
};

}  // namespace

std::vector<SuspectLink> find_suspects(const Evidence& evidence) { return Diagnoser(evidence).suspects(); }

}  // namespace nvlsim
