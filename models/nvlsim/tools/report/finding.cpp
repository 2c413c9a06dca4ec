#include "nvlsim/tools/report/finding.h"

#include <algorithm>

#include "nvlsim/base/core/units.h"
#include "nvlsim/tools/report/bottleneck.h"
#include "nvlsim/tools/report/link_health.h"
#include "nvlsim/tools/report/wording.h"

namespace nvlsim::report {
namespace {

constexpr double kTellingSlowdown = 1.02;
/// Without a baseline: an ailing link holds a run up if it is busy this much longer than the sound ones.
constexpr double kLagging = 1.1;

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
      return failure() + (ailing_.empty() ? "" : " " + condition(ailing_[0]) + others() + ".");
    if (ailing_.empty()) return bottleneck_of(result_, links_);
    if (const auto culprit = std::ranges::find_if(ailing_, [&](const Link& link) { return holds_up(link); });
        culprit != ailing_.end())
      return fmt::format("{} limited the run{}. {}{}.", kind_of(*culprit), cost(), condition(*culprit),
                         others());
    const std::string verdict =
        result_.slowdown
            ? fmt::format("the faults cost {}", percent(std::max(0.0, result_.slowdown->ratio - 1)))
            : "that did not hold the run up";
    return fmt::format("{}{}; {}. {}", condition(ailing_[0]), others(), verdict,
                       bottleneck_of(result_, links_));
  }

 private:
  std::string burn_in_verdict() const {
    const auto failed = std::ranges::count(result_.burn_in, false, &LinkVerdict::passed);
    const std::string verdict =
        fmt::format("{} of {} failed the burn-in.", failed == 0 ? "None" : std::to_string(failed),
                    counted(result_.burn_in.size(), "link"));
    return ailing_.empty() ? verdict : fmt::format("{} {}.", verdict, condition(ailing_[0]));
  }

  std::string failure() const {
    if (result_.failure)
      return fmt::format("The job failed after {}: {}.", readable_time(result_.sim_time), *result_.failure);
    const Integrity& found = *result_.integrity;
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

  std::string condition(const Link& link) const {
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

  const Result& result_;
  std::vector<Link> links_;
  std::vector<Link> ailing_;
  double working_;
};

}  // namespace

std::string finding_of(const Result& result) {
  const std::string caveat = caveat_of(result);
  return Examination(result).finding() + (caveat.empty() ? "" : " But " + caveat + ".");
}

}  // namespace nvlsim::report
