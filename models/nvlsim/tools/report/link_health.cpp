#include "nvlsim/tools/report/link_health.h"

#include <algorithm>
#include <unordered_map>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/text.h"

namespace nvlsim::report {
namespace {

/// Sound links have errors too, and differ tenfold. One stands out with this many times those of the median
/// port.
constexpr Count kOutlierFactor = 100;
constexpr Count kFewErrors = 10;
constexpr double kRounding = 1e-9;

Count median_bit_errors(const std::vector<PortRecord>& ports) {
  std::vector<Count> errors{0};
  for (const PortRecord& port : ports) errors.push_back(port.truth.values.bit_errors);
  const auto middle = errors.begin() + (std::ssize(errors) - 1) / 2;
  std::ranges::nth_element(errors, middle);
  return *middle;
}

Health health_of(const PortRecord& port, Count usual_errors) {
  const PortCounts& truth = port.truth.values;
  // A port that rests to save power is not ailing.
  const bool rests = truth.low_power_entries > 0 && port.state != "fault";
  const double rate = port.active_lanes * port.lane_rate_gbps / 8;
  if (!rests && port.active_lanes == 0)
    return port.state == "fault" || truth.recoveries_failed > 0 ? Health::Down : Health::Retrained;
  if (!rests &&
      (port.active_lanes < port.truth.lanes || (port.wire_use && rate < 0.99 * port.wire_use->wire)))
    return Health::Narrowed;
  const bool was_off = !rests && wire_share(port, WirePart::LanesOff) > kRounding;
  if (was_off || truth.recoveries_succeeded + truth.recoveries_failed > 0) return Health::Retrained;
  if (replays_of(port) > 0) return Health::Replays;
  const bool stands_out = truth.bit_errors >= kFewErrors && truth.bit_errors / kOutlierFactor >= usual_errors;
  return stands_out ? Health::CorrectedErrors : Health::Sound;
}

double loss_of(const PortRecord& port) {
  using enum WirePart;
  return wire_share(port, Replay) + wire_share(port, ReplayStall) + wire_share(port, CreditStall) +
         wire_share(port, LanesOff);
}

void pair_up(const std::vector<PortRecord>& ports, bool idle_too, std::vector<Link>& links) {
  std::unordered_map<std::string_view, const PortRecord*> by_id;
  for (const PortRecord& port : ports) by_id.emplace(port.id, &port);
  const Count usual_errors = median_bit_errors(ports);
  for (const PortRecord& port : ports) {
    const auto found = by_id.find(port.peer);
    if (found == by_id.end())
      throw InputError("the peer of {} is {}, which the result lacks", in_quotes(port.id),
                       in_quotes(port.peer));
    const PortRecord& peer = *found->second;
    if (&peer < &port || (!idle_too && port.truth.values.raw_tx_bytes + peer.truth.values.raw_tx_bytes == 0))
      continue;
    links.push_back({&port, &peer, std::max(health_of(port, usual_errors), health_of(peer, usual_errors)),
                     std::max(loss_of(port), loss_of(peer))});
  }
}

}  // namespace

std::string_view name_of(Health health) {
  constexpr std::array kNames{"", "corrected errors", "replays", "retrained", "narrowed", "down"};
  return kNames[index(health)];
}

const PortRecord& Link::noisier_end() const {
  const auto noise = [&](const PortRecord& end) {
    return std::pair(end.truth.values.bit_errors, replays_of(other_end(end)));
  };
  return noise(*far) > noise(*near) ? *far : *near;
}

std::vector<Link> links_of(const Result& result) {
  std::vector<Link> links;
  pair_up(result.ports, true, links);
  pair_up(result.host_ports, result.ports.empty(), links);
  return links;
}

std::vector<Link> ailing_links(const std::vector<Link>& links) {
  std::vector<Link> ailing = links;
  std::erase_if(ailing, [](const Link& link) { return link.health == Health::Sound; });
  std::ranges::stable_sort(ailing, std::greater(), [](const Link& link) {
    return std::tuple(link.health, link.loss, link.noisier_end().truth.values.bit_errors);
  });
  return ailing;
}

Count replays_of(const PortRecord& sender) {
  return sender.truth.values.replays_tx + sender.truth.values.plr_retries;
}

double wire_share(const PortRecord& port, WirePart part) {
  return port.wire_use ? port.wire_use->share(part) : 0;
}

double sending_share(const PortRecord& port) { return port.wire_use ? port.wire_use->sending_share() : 0; }

double stall_share(const PortRecord& port) {
  return wire_share(port, WirePart::CreditStall) + wire_share(port, WirePart::ReplayStall);
}

std::string parameter_of(const Result& result, std::string_view key) {
  for (const auto& [name, value] : result.parameters) {
    if (name == key) return to_text(value);
  }
  return "";
}

}  // namespace nvlsim::report
