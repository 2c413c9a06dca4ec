#include "nvlsim/engine/flow/flow_range.h"

#include <array>
#include <map>

namespace nvlsim {
namespace {

/// No order of packets that are all gone this soon shows beside a kernel's launch.
constexpr double kBriefPs = 200 * kNanosecond;

/// Fair shares are those of the hardware where a full link is shared by turns of equal packets, and its queue
/// holds up nobody else.
class FullLinks {
 public:
  explicit FullLinks(const Network& network) : network_(network) {}

  /// False if the hop is the first to break that rule.
  bool add(const Pipeline& pipeline, const Hop& hop, const TransferGraph& graph) {
    const Transfer& transfer = *hop.transfer;
    const User user{&pipeline,
                    graph.members[transfer.source],
                    graph.members[transfer.target],
                    graph.packet_bytes,
                    graph.lines.payload_bytes,
                    std::ranges::count(hop.legs, false, &Leg::is_response) <= kLegsThroughOneSwitch};
    ++hops_from_[user.source];
    for (const Leg& leg : hop.legs) {
      if (leg.is_response || network_.fair_share.utilisation(leg.stage) <= kFullShare) continue;
      if (transfer.kind != TransferKind::Write && transfer.kind != TransferKind::Read) return false;
      for (const Portion& portion : network_.paths[leg.stage].portions) {
        std::vector<User>& users = users_[portion.resource];
        if (!std::ranges::all_of(users, [&](const User& other) { return take_turns(user, other); }))
          return false;
        users.push_back(user);
      }
    }
    return true;
  }

  /// Whether a source whose packets queue in a switch has others behind them.
  bool hold_up_others() const {
    for (const auto& [resource, users] : users_) {
      for (const User& user : users) {
        if (user.source != users.front().source &&
            std::max(hops_from_.at(user.source), hops_from_.at(users.front().source)) > 1)
          return true;
      }
    }
    return false;
  }

 private:
  static constexpr int kLegsThroughOneSwitch = 2;

  struct User {
    const Pipeline* pipeline;
    DeviceId source;
    DeviceId target;
    int packet_bytes;
    int line_bytes;
    bool is_near;
  };

  static bool take_turns(const User& one, const User& other) {
    return one.pipeline != other.pipeline && (one.source != other.source || one.target != other.target) &&
           one.packet_bytes == other.packet_bytes && one.line_bytes == other.line_bytes && one.is_near &&
           other.is_near;
  }

  const Network& network_;
  std::map<Resource, std::vector<User>> users_;
  std::map<DeviceId, int> hops_from_;
};

}  // namespace

bool queues_decide(const Network& network, std::span<const Claim> claims) {
  const FairShare& shares = network.fair_share;
  if (std::ranges::none_of(shares.stages_in_use(),
                           [&](StageId stage) { return shares.utilisation(stage) > kFullShare; }))
    return false;
  const auto is_brief = [](const Claim& claim) { return claim.bytes < claim.bytes_per_ps * kBriefPs; };
  if (std::ranges::all_of(claims, is_brief)) return false;
  if (claims.size() > kCrowd) return true;
  FullLinks full_links(network);
  for (const Claim& claim : claims) {
    for (const Hop& hop : claim.pipeline->hops) {
      if (!full_links.add(*claim.pipeline, hop, *claim.graph)) return true;
    }
  }
  return full_links.hold_up_others();
}

bool uses_impaired_link(Network& network) {
  return std::ranges::any_of(network.fair_share.stages_in_use(),
                             [&](StageId stage) { return network.has_impaired_link(stage); });
}

std::vector<std::string> describe(Departures departures) {
  constexpr std::array kPhrases{"transfers met at a full link in a way that queues and arbiters decide",
                                "a link in use was noisy, narrow, down or short of buffers",
                                "transfers were held back by the requests that may be open at once",
                                "some members could have begun long before the last had joined",
                                "the switches or the CRC are not the default ones",
                                "routes are not up*/down* over switches",
                                "skew delays a link"};
  std::vector<std::string> phrases;
  for (std::size_t n = 0; n < kPhrases.size(); ++n) {
    if (departures.has(static_cast<Departure>(n))) phrases.emplace_back(kPhrases[n]);
  }
  return phrases;
}

}  // namespace nvlsim
