#include "nvlsim/report/finding.h"

#include <algorithm>
#include <set>

#include "nvlsim/core/units.h"
#include "nvlsim/report/link_health.h"
#include "nvlsim/report/wording.h"

namespace nvlsim::report {
namespace {

// Shares of the time in which the fabric had work:
constexpr double kFull = 0.85;        // of sending, for a link to be the limit
constexpr double kNeverEmpty = 0.93;  // of sending and waiting together, for a queue to be
constexpr double kTellingStall = 0.1;
constexpr double kMostlyIdle = 0.6;

constexpr double kTellingSlowdown = 1.02;
/// Without a baseline: an ailing link holds a run up if it is busy this much longer than the sound ones.
constexpr double kLagging = 1.1;
/// With no more than this for each GPU, a collective's steps are too short to overlap.
constexpr std::int64_t kUnpipelinedBytes = 2 << 20;

/// The share of the run in which some collective was under way; all of it for other work.
double working_share(const Result& result) {
  std::vector<std::pair<Time, Time>> spans;
  spans.reserve(result.collectives.size());
  for (const CollectiveRecord& record : result.collectives)
    spans.emplace_back(record.start, record.start + record.duration);
  std::ranges::sort(spans);
  Time covered = 0;
  Time until = 0;
  for (const auto& [start, end] : spans) {
    covered += std::max<Time>(0, end - std::max(start, until));
    until = std::max(until, end);
  }
  return result.failure || covered == 0 || covered > result.sim_time ? 1 : in_units(covered, result.sim_time);
}

class Examination {
 public:
  explicit Examination(const Result& result)
      : result_(result),
        links_(links_of(result)),
        ailing_(ailing_links(links_)),
        working_(working_share(result)) {}

  std::string finding() const {
    if (!result_.burn_in.empty() && !result_.failure) return burn_in_verdict();
    if (!result_.succeeded())
      return failure() + (ailing_.empty() ? "" : " " + ailment(ailing_[0]) + others() + ".");
    if (ailing_.empty()) return limit();
    if (const auto culprit = std::ranges::find_if(ailing_, [&](const Link& link) { return holds_up(link); });
        culprit != ailing_.end())
      return fmt::format("{} limited the run{}. {}{}.", kind_of(*culprit), cost(), ailment(*culprit),
                         others());
    const std::string verdict =
        result_.slowdown
            ? fmt::format("the faults cost {}", percent(std::max(0.0, result_.slowdown->ratio - 1)))
            : "that did not hold the run up";
    return fmt::format("{}{}; {}. {}", ailment(ailing_[0]), others(), verdict, limit());
  }

 private:
  struct Highest {
    const PortRecord* port = nullptr;
    double share = 0;
  };

  /// `share_of` is given a port and its peer, and answers with a share of the whole run.
  template <class ShareOf>
  Highest highest(ShareOf share_of) const {
    Highest found;
    for (const Link& link : links_) {
      for (const PortRecord* port : {link.near, link.far}) {
        const double share = std::min(1.0, share_of(*port, link.other_end(*port)) / working_);
        if (share > found.share) found = {port, share};
      }
    }
    return found;
  }

  std::string of_time(double share) const {
    return fmt::format("{} of the time{}", percent(share), working_ < kNeverEmpty ? " in collectives" : "");
  }

  std::string burn_in_verdict() const {
    const auto failed = std::ranges::count(result_.burn_in, false, &LinkVerdict::passed);
    const std::string verdict =
        fmt::format("{} of {} failed the burn-in.", failed == 0 ? "None" : std::to_string(failed),
                    counted(result_.burn_in.size(), "link"));
    return ailing_.empty() ? verdict : fmt::format("{} {}.", verdict, ailment(ailing_[0]));
  }

  std::string failure() const {
    if (result_.failure)
      return fmt::format("The job failed after {}: {}.", readable_time(result_.sim_time), *result_.failure);
    const Integrity& found = result_.integrity;
    return fmt::format(
        "The job ended with wrong data: {} corrupted, {} lost, {} duplicated and {} reordered.",
        counted(found.corrupted, "packet"), found.lost, found.duplicated, found.reordered);
  }

  /// The share of the run in which a link was busy with packets, or had packets and could not send them.
  static double occupancy(const Link& link) {
    const auto of = [](const PortRecord& port) {
      const double stalled = replays_of(port) > 0 ? wire_share(port, WirePart::CreditStall) +
                                                        wire_share(port, WirePart::ReplayStall)
                                                  : 0;
      return sending_share(port) + stalled;
    };
    return std::max(of(*link.near), of(*link.far));
  }

  bool holds_up(const Link& link) const {
    if (link.health == Health::CorrectedErrors) return false;
    if (link.health == Health::Replays && link.loss < 0.01 * working_) return false;
    if (result_.slowdown) return result_.slowdown->ratio >= kTellingSlowdown;
    double busiest_sound = 0;
    for (const Link& other : links_)
      busiest_sound = std::max(busiest_sound, other.health == Health::Sound ? occupancy(other) : 0);
    // The others carry a dead link's share, and wait for one that retrains.
    if (link.health == Health::Down) return busiest_sound / working_ >= kMostlyIdle;
    if (link.health == Health::Retrained && link.loss / working_ >= kTellingStall) return occupancy(link) > 0;
    return occupancy(link) / working_ >= kMostlyIdle &&
           occupancy(link) >= std::min(kFull * working_, kLagging * busiest_sound);
  }

  static const char* kind_of(const Link& link) {
    switch (link.health) {
      case Health::Down: return "A dead link";
      case Health::Narrowed: return "A narrowed link";
      case Health::Retrained: return "A link that had to retrain";
      default: return link.noisier_end().truth.values.bit_errors > 0 ? "A noisy link" : "Needless replays";
    }
  }

  std::string cost() const {
    return result_.slowdown ? fmt::format(", which took {} times as long as without the faults",
                                          rounded(result_.slowdown->ratio))
                            : "";
  }

  std::string others() const {
    if (ailing_.size() == 1) return "";
    return fmt::format(" ({} of {} links are ailing)", ailing_.size(), links_.size());
  }

  std::string ailment(const Link& link) const {
    const PortRecord& receiver = link.noisier_end();
    const PortRecord& sender = link.other_end(receiver);
    const Count wrong_bits = receiver.truth.values.bit_errors;
    switch (link.health) {
      case Health::Down: return fmt::format("The link from {} is down", link.name());
      case Health::Narrowed: {
        const PortRecord& narrower =
            link.far->active_lanes < link.near->active_lanes ? *link.far : *link.near;
        return fmt::format("The link from {} is narrowed to {} of {} lanes at {} Gb/s", link.name(),
                           narrower.active_lanes, narrower.truth.lanes, narrower.lane_rate_gbps);
      }
      case Health::Retrained:
        return fmt::format(
            "The link from {} retrained, and lost {} of its wire rate{}", link.name(), percent(link.loss),
            wrong_bits > 0 ? fmt::format(", with {} at {}", counted(wrong_bits, "wrong bit"), receiver.id)
                           : "");
      case Health::Replays:
        if (wrong_bits == 0) {
          return fmt::format(
              "The link from {} had {} without a wrong bit, as ACKs came later than link.replay.timeout ({})",
              link.name(), counted(replays_of(sender), "replay"),
              parameter_of(result_, "link.replay.timeout"));
        }
        return fmt::format("The link into {} is noisy: {} made {} spend {} of its wire rate on {}",
                           receiver.id, counted(wrong_bits, "wrong bit"), sender.id, percent(link.loss),
                           counted(replays_of(sender), "replay"));
      default:
        return fmt::format("The link into {} is noisy, with {} but no replay", receiver.id,
                           counted(wrong_bits, "wrong bit"));
    }
  }

  std::string limit() const {
    const PortRecord* const busiest = busiest_port(result_);
    if (busiest == nullptr) {
      const bool sent = highest([](const PortRecord& port, const PortRecord&) {
                          return static_cast<double>(port.truth.values.raw_tx_bytes);
                        }).port != nullptr;
      return sent ? "The result does not say where the bandwidth went; run it again to learn what limited it."
                  : "No link carried any traffic.";
    }
    const double exposed =
        in_units(result_.exposed_communication.value_or(result_.sim_time), result_.sim_time);
    const std::string why = cause({busiest, std::min(1.0, sending_share(*busiest) / working_)});
    if (exposed >= 0.5) return fmt::format("The run was {}.", why);
    return fmt::format("Compute took {} of the run, and its communication was {}.", percent(1 - exposed),
                       why);
  }

  /// A full link makes everything behind it wait, and so does a blocked switch. Those come first.
  std::string cause(Highest busiest) const {
    if (std::string blocked = switch_cause(busiest); !blocked.empty()) return blocked;
    const auto stalled = [&](WirePart part) {
      return highest([part](const PortRecord& port, const PortRecord&) {
        return replays_of(port) == 0 ? wire_share(port, part) : 0;
      });
    };
    const Highest replay = stalled(WirePart::ReplayStall);
    const Highest credits = stalled(WirePart::CreditStall);
    if (busiest.share < kNeverEmpty && replay.share >= std::max(kTellingStall, credits.share)) {
      return fmt::format(
          "limited by a small replay buffer: {} waited {} for ACKs, as link.replay.depth_flits ({}) holds "
          "less than a round trip",
          replay.port->id, of_time(replay.share), parameter_of(result_, "link.replay.depth_flits"));
    }
    if (busiest.share < kFull && credits.share >= kTellingStall) {
      return fmt::format(
          "limited by too few credits: {} waited {} for them while no link was full, with "
          "link.credits.data_flits at {} and headers at {}",
          credits.port->id, of_time(credits.share), parameter_of(result_, "link.credits.data_flits"),
          parameter_of(result_, "link.credits.headers"));
    }
    // A link that carries all the synthetic traffic that it is offered is busy, yet no limit.
    const bool has_backlog = !result_.collectives.empty() || credits.share >= kTellingStall;
    if (busiest.share >= (has_backlog ? kFull : kNeverEmpty)) {
      const WireUse& use = *busiest.port->wire_use;
      return fmt::format(
          "limited by the wire: {} was sending {}, and {} of what it sent was payload", busiest.port->id,
          of_time(busiest.share),
          percent(use[WirePart::Payload] / (use.sending_share() * (use.wire - use[WirePart::LanesOff]))));
    }
    return cause_above_the_wire(busiest);
  }

  /// An input that always has packets, while no output of its switch is full or stalled.
  std::string switch_cause(Highest busiest) const {
    std::set<std::string_view> stalled_devices;
    for (const PortRecord& port : result_.ports) {
      const double stalled =
          wire_share(port, WirePart::CreditStall) + wire_share(port, WirePart::ReplayStall);
      if (stalled / working_ >= kTellingStall) stalled_devices.insert(port.device());
    }
    const Highest blocked = highest([&](const PortRecord& input, const PortRecord& sender) {
      if (stalled_devices.contains(input.device())) return 0.0;
      const double waiting =
          in_units(static_cast<Time>(input.truth.values.arbitration_stall_ps), result_.sim_time);
      return (waiting + sending_share(sender)) / working_ >= kNeverEmpty ? waiting : 0;
    });
    if (blocked.share < kTellingStall || busiest.share >= kNeverEmpty) return "";
    if (parameter_of(result_, "switch.queueing") == "fifo") {
      return fmt::format(
          "limited by head-of-line blocking in the switch's FIFO queues: {} waited {} for a grant, while no "
          "link was sending more than {}",
          blocked.port->id, of_time(blocked.share), percent(busiest.share));
    }
    return fmt::format(
        "limited by the switch's arbiter ({}, switch.iterations {}): {} waited {} for a grant, while no link "
        "was sending more than {}",
        parameter_of(result_, "switch.arbiter"), parameter_of(result_, "switch.iterations"), blocked.port->id,
        of_time(blocked.share), percent(busiest.share));
  }

  std::string cause_above_the_wire(Highest busiest) const {
    const std::string load =
        fmt::format("the busiest link, from {}, was sending {}", busiest.port->id, of_time(busiest.share));
    if (result_.collectives.empty()) return "not limited by any link or queue: " + load;
    Time small = 0;
    Time all = 0;
    for (const CollectiveRecord& record : result_.collectives) {
      all += record.duration;
      small += record.size_bytes <= kUnpipelinedBytes * record.gpus ? record.duration : 0;
    }
    if (small >= all - small && busiest.share < kMostlyIdle)
      return "bound by latency: launches and steps that wait for each other took the time, and " + load;
    return "paced by the GPUs and their algorithm, and not by the links: none stalled for long, and " + load;
  }

  const Result& result_;
  std::vector<Link> links_;
  std::vector<Link> ailing_;
  double working_;
};

}  // namespace

std::string finding_of(const Result& result) { return Examination(result).finding(); }

}  // namespace nvlsim::report
