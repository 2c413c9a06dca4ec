#include "nvlsim/tools/report/bottleneck.h"

#include <algorithm>
#include <set>

#include "nvlsim/tools/report/wording.h"

namespace nvlsim::report {
namespace {

class Bottleneck {
 public:
  Bottleneck(const Result& result, const std::vector<Link>& links)
      : result_(result), links_(links), working_(working_share(result)) {}

  std::string sentence() const {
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
    const Highest fullest{busiest, std::min(1.0, sending_share(*busiest) / working_)};
    const std::string why = cause(fullest);
    const std::string compute =
        exposed >= 0.5 ? "" : fmt::format("Compute took {} of the run", percent(1 - exposed));
    if (why.empty()) return fmt::format("{}{}{}", compute, compute.empty() ? "" : ". ", observation(fullest));
    return compute.empty() ? fmt::format("The run was {}.", why)
                           : fmt::format("{}, and its communication was {}.", compute, why);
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

  /// A port that always had packets, and lost `part` of its time to a buffer's size and nothing else.
  Highest held_by(WirePart part) const {
    return highest([&](const PortRecord& port, const PortRecord& far) {
      const double stalled = wire_share(port, part);
      // Credits also stay away while packets wait at the far end, whatever the size of its buffer.
      const double waiting_there =
          in_units(static_cast<Time>(far.truth.values.arbitration_stall_ps), result_.sim_time);
      const bool is_own =
          replays_of(port) == 0 && (part != WirePart::CreditStall || !far.id.starts_with("switch") ||
                                    (waiting_there < stalled / 4 && !passes_on_a_wait(far.device())));
      return is_own && (stalled + sending_share(port)) / working_ >= kFull ? stalled : 0;
    });
  }

  /// Whether a port of the switch was full, so that others may have waited for it.
  bool passes_on_a_wait(std::string_view device) const {
    return std::ranges::any_of(result_.ports, [&](const PortRecord& port) {
      return port.device() == device && sending_share(port) / working_ >= kFull;
    });
  }

  /// Empty unless the counts prove it.
  std::string cause(Highest busiest) const {
    if (std::string blocked = switch_cause(busiest); !blocked.empty()) return blocked;
    const Highest replay = held_by(WirePart::ReplayStall);
    const Highest credits = held_by(WirePart::CreditStall);
    if (busiest.share < kNeverEmpty && replay.share >= std::max(kTellingStall, credits.share)) {
      return fmt::format(
          "limited by a small replay buffer: {} waited {} for ACKs, as link.replay.depth_flits ({}) holds "
          "less than a round trip",
          replay.port->id, of_time(replay.share), parameter_of(result_, "link.replay.depth_flits"));
    }
    if (busiest.share < kFull && credits.share >= kTellingStall) {
      return fmt::format("limited by too few credits: {} waited {} for them, while nothing waited at {}",
                         credits.port->id, of_time(credits.share), credits.port->peer);
    }
    // A link that carries all the synthetic traffic that it is offered is busy, yet no limit.
    if (busiest.share < (result_.collectives.empty() ? kNeverEmpty : kFull)) return "";
    const WireUse& use = *busiest.port->wire_use;
    return fmt::format(
        "limited by the wire: {} was sending {}, and {} of what it sent was payload", busiest.port->id,
        of_time(busiest.share),
        percent(use[WirePart::Payload] / (use.sending_share() * (use.wire - use[WirePart::LanesOff]))));
  }

  /// An input that always has packets, while no output of its switch is full or stalled. That proves nothing
  /// of a job, in which each output may be full in its turn.
  std::string switch_cause(Highest busiest) const {
    if (!result_.collectives.empty() || (!result_.flows.empty() && !result_.traffic.steady_state)) return "";
    std::set<std::string_view> stalled_devices;
    for (const PortRecord& port : result_.ports) {
      if (stall_share(port) / working_ >= kTellingStall) stalled_devices.insert(port.device());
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

  std::string observation(Highest busiest) const {
    const std::string load =
        fmt::format("the busiest link, from {}, was sending {}", busiest.port->id, of_time(busiest.share));
    const Highest stalled =
        highest([](const PortRecord& port, const PortRecord&) { return stall_share(port); });
    const std::optional<SteadyState>& state = result_.traffic.steady_state;
    // A short run may end before its buffers have filled.
    if (state && !state->is_saturated && (state->is_settled || busiest.share < 0.5) &&
        stalled.share < kTellingStall)
      return fmt::format("The run was not limited by any link or queue: {}.", load);
    return fmt::format("The counts prove no cause: {}, and {}.{}", load,
                       stalled.share < kTellingStall
                           ? "none stalled for long"
                           : fmt::format("{} stalled {}", stalled.port->id, of_time(stalled.share)),
                       result_.why.empty() ? " Run it with --why to test each limit." : "");
  }

  const Result& result_;
  const std::vector<Link>& links_;
  double working_;
};

}  // namespace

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

std::string bottleneck_of(const Result& result, const std::vector<Link>& links) {
  return Bottleneck(result, links).sentence();
}

}  // namespace nvlsim::report
