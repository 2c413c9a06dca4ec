#include "nvlsim/tools/report/bottleneck.h"

#include <algorithm>
#include <set>

#include "nvlsim/tools/report/wording.h"

namespace nvlsim::report {
namespace {

/// With no more than this for each GPU, a collective's steps are too short to overlap.
constexpr std::int64_t kUnpipelinedBytes = 2 << 20;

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
    const std::string why = cause({busiest, std::min(1.0, sending_share(*busiest) / working_)});
    if (exposed >= 0.5) return fmt::format("The run was {}.", why);
    return fmt::format("Compute took {} of the run, and its communication was {}.", percent(1 - exposed),
                       why);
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
