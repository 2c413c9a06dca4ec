#include "nvlsim/tools/report/finding.h"

#include <algorithm>

#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"
#include "nvlsim/tools/report/bottleneck.h"
#include "nvlsim/tools/report/link_health.h"
#include "nvlsim/tools/report/sections.h"
#include "nvlsim/tools/report/wording.h"

namespace nvlsim::report {
namespace {

constexpr double kTellingSlowdown = 1.02;
constexpr double kNegligibleLoss = 0.01;

class Examination {
 public:
  explicit Examination(const Result& result)
      : result_(result),
        links_(links_of(result)),
        ailing_(ailing_links(links_)),
        working_(working_share(result)) {}

  std::string finding() const {
    if (!result_.burn_in.empty() && !result_.failure) return burn_in_verdict();
    if (result_.job) return (result_.failure ? failure() + " " : "") + job_finding(result_);
    if (!result_.succeeded())
      return failure() + (ailing_.empty() ? "" : " " + condition(ailing_[0]) + others() + ".");
    if (!result_.why.empty())
      return tested_cause() + (ailing_.empty() ? "" : " " + condition(costliest()) + others() + ".");
    if (ailing_.empty()) return bottleneck_of(result_, links_);
    const Link& link = costliest();
    if (holds_up(link)) {
      return fmt::format("{} limited the run{}. {}{}.", is_alone(link) ? kind_of(link) : "The faults", cost(),
                         condition(link), others());
    }
    std::string verdict = "--baseline or --why would say what that cost";
    if (link.health != Health::Down && link.loss < kNegligibleLoss * working_)
      verdict = "that did not hold the run up";
    if (result_.slowdown)
      verdict = fmt::format("the faults cost {}", percent(std::max(0.0, result_.slowdown->ratio - 1)));
    return fmt::format("{}{}; {}. {}", condition(link), others(), verdict, bottleneck_of(result_, links_));
  }

 private:
  std::string tested_cause() const {
    const std::vector<Lift>& why = result_.why;
    if (why[0].speedup < kTellingSlowdown)
      return fmt::format("No one limit held the run back: lifting any of the {} gains less than {}.",
                         why.size(), percent(kTellingSlowdown - 1));
    const auto gain = [](const Lift& lift) {
      return fmt::format("{} ({})", printable(lift.lifted), rounded(lift.speedup));
    };
    const bool has_second = why.size() > 1 && why[1].speedup >= kTellingSlowdown;
    return fmt::format(
        "Tested with one limit lifted at a time, the run gains most by {}: {} times as fast. {}.",
        printable(why[0].lifted), rounded(why[0].speedup),
        has_second ? "Next comes " + gain(why[1]) : "No other gains " + percent(kTellingSlowdown - 1));
  }

  /// A dead link loses all of its rate.
  const Link& costliest() const { return *std::ranges::max_element(ailing_, {}, &Link::loss); }

  /// Whether the other ailing links lost too little to share the blame.
  bool is_alone(const Link& link) const {
    return std::ranges::all_of(ailing_, [&](const Link& other) {
      return &other == &link || complaint_of(other) == complaint_of(link) ||
             other.loss < kNegligibleLoss * working_;
    });
  }

  /// A link that has retrained may have lost far more to its replays.
  static Health complaint_of(const Link& link) {
    const double time_off =
        std::max(wire_share(*link.near, WirePart::LanesOff), wire_share(*link.far, WirePart::LanesOff));
    const bool has_replays = replays_of(*link.near) + replays_of(*link.far) > 0;
    return link.health == Health::Retrained && has_replays && time_off < link.loss / 2 ? Health::Replays
                                                                                       : link.health;
  }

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
      return sending_share(port) + (replays_of(port) > 0 ? stall_share(port) : 0);
    };
    return std::max(of(*link.near), of(*link.far));
  }

  /// By a baseline, or else because it was busy nearly all the time, and a sound link would not have been.
  bool holds_up(const Link& link) const {
    if (link.health == Health::CorrectedErrors || link.loss < kNegligibleLoss * working_) return false;
    if (result_.slowdown) return result_.slowdown->ratio >= kTellingSlowdown;
    return link.health != Health::Down && occupancy(link) >= kFull * working_ &&
           link.loss >= kTellingStall * working_;
  }

  static const char* kind_of(const Link& link) {
    switch (complaint_of(link)) {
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
    switch (complaint_of(link)) {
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
