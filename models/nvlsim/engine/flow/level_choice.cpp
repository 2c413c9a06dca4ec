#include "nvlsim/engine/flow/level_choice.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/engine/flow/limits.h"

namespace nvlsim {
namespace {

/// A few seconds of the packet level.
constexpr double kMostAutoPackets = 4e6;

/// Of payload alone: the protocol, whose flags may double them, is picked only as the job runs.
double packets_of(const Collective& collective, double members, int packet_bytes) {
  using enum CollectiveKind;
  if (!collective.splits.empty())
    return std::accumulate(collective.splits.begin(), collective.splits.end(), 0.0) / packet_bytes;
  const double buffer_packets = std::ceil(static_cast<double>(collective.bytes) / packet_bytes);
  switch (collective.kind) {
    case Send: return buffer_packets;
    case SendRecv: return members * buffer_packets;
    case Broadcast:
    case Reduce: return (members - 1) * buffer_packets;
    // Each member's share is at least one packet.
    default:
      return (collective.kind == AllReduce ? 2 : 1) * (members - 1) * std::max(members, buffer_packets);
  }
}

}  // namespace

std::optional<Fidelity> read_fidelity(std::string_view what, std::string_view text) {
  std::vector<std::string> levels = fidelity_names();
  levels.emplace_back("auto");
  const std::size_t level = choose(what, text, levels);
  return level < fidelity_names().size() ? std::optional(static_cast<Fidelity>(level)) : std::nullopt;
}

void LevelChoice::explain_in(Result& result) const {
  if (!reason.empty()) result.notes.insert(result.notes.begin(), reason);
}

LevelChoice choose_level(const Scenario& scenario, std::optional<Fidelity> wanted) {
  if (wanted) return {*wanted};
  if (!scenario.rtl_ports.empty()) return {Fidelity::Bit, "--fidelity auto picked bit, which --rtl needs"};
  const auto* work = std::get_if<CollectiveWork>(&scenario.work);
  if (work == nullptr)
    return {std::holds_alternative<Soak>(scenario.work) ? Fidelity::Flow : Fidelity::Packet, ""};
  double packets = 0;
  for (const Collective& collective : work->workload.collectives) {
    packets += packets_of(collective, static_cast<double>(work->workload.groups[collective.group].size()),
                          scenario.parameters().gpu.kernel_packet_bytes);
  }
  const std::string size = packets < 1e6 ? fmt::format("about {:.0f} packets", packets)
                                         : fmt::format("about {:.1f} million packets", packets / 1e6);
  if (packets <= kMostAutoPackets)
    return {Fidelity::Packet, "--fidelity auto picked packet, as the job is small: " + size};
  if (const std::string obstacle = flow_obstacle(scenario); !obstacle.empty())
    return {Fidelity::Packet, fmt::format("--fidelity auto picked packet for {}, as {}", size, obstacle)};
  return {Fidelity::Flow, "--fidelity auto picked flow, as the job is large: " + size};
}

}  // namespace nvlsim
