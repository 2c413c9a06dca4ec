#include "nvlsim/engine/simulation/run_cost.h"

#include <fmt/core.h>

#include <cmath>
#include <numeric>

#include "nvlsim/base/core/units.h"
#include "nvlsim/base/protocol/line_format.h"
#include "nvlsim/engine/flow/limits.h"
#include "nvlsim/hardware/traffic/load.h"

namespace nvlsim {
namespace {

// In a CPU second of the machine that docs/speed.md describes, with a few hundred ports:
constexpr double kPacketsPerSecond = 2e6;
constexpr double kSampledSendsPerSecond = 3e5;
/// A larger fabric does not fit in the cache.
constexpr double kCachedPorts = 1000;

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

double seconds_for(double packets, const Scenario& scenario) {
  const auto ports = static_cast<double>(scenario.system.topology.ports.size());
  return packets / kPacketsPerSecond * std::max(1.0, std::sqrt(ports / kCachedPorts));
}

double frames_seconds(const Scenario& scenario) {
  const LinkParameters& link = scenario.parameters().link;
  double packets = 0;
  if (const auto* work = std::get_if<CollectiveWork>(&scenario.work)) {
    packets = expected_packets(scenario, *work);
  } else if (const auto* traffic = std::get_if<SyntheticTraffic>(&scenario.work)) {
    packets = packets_per_ps(scenario) * static_cast<double>(traffic->duration);
  }
  const double for_bits = link.fec.code >= FecCode::Rs544 ? 300 : 10;
  return seconds_for(packets, scenario) * (scenario.fidelity == Fidelity::Bit ? for_bits : 1);
}

/// Its events follow the pairs of members, and one measurement the members.
double sampled_seconds(const Scenario& scenario, const CollectiveWork& work) {
  constexpr double kPacketsToMeasureMember = 1e5;
  double sends = 0;
  double most_members = 0;
  for (const Collective& collective : work.workload.collectives) {
    const auto members = static_cast<double>(work.workload.groups[collective.group].size());
    sends += members * members * (collective.splits.empty() ? 1 : 4);
    most_members = std::max(most_members, members);
  }
  return sends / kSampledSendsPerSecond + seconds_for(most_members * kPacketsToMeasureMember, scenario);
}

std::string readable_duration(double seconds) {
  if (seconds < 2 * 3600) return fmt::format("{:.0f} minutes", std::max(2.0, seconds / 60));
  return seconds < 48 * 3600 ? fmt::format("{:.0f} hours", seconds / 3600)
                             : fmt::format("{:.0f} days", seconds / 86400);
}

}  // namespace

double expected_packets(const Scenario& scenario, const CollectiveWork& work) {
  double packets = 0;
  for (const Collective& collective : work.workload.collectives) {
    const auto members = static_cast<double>(work.workload.groups[collective.group].size());
    // A one-shot all-reduce sends the whole buffer to every peer, and not two shares of it.
    const bool is_one_shot = collective.kernel == KernelKind::OneShotPull ||
                             collective.kernel == KernelKind::OneShotPush ||
                             work.algorithm == Algorithm::OneShot;
    packets += packets_of(collective, members, scenario.parameters().gpu.kernel_packet_bytes) *
               (is_one_shot ? members / 2 : 1);
  }
  return packets;
}

std::string warning_of_long_run(const Scenario& scenario) {
  if (scenario.fidelity == Fidelity::Flow) return "";
  const auto* work = std::get_if<CollectiveWork>(&scenario.work);
  const double seconds =
      has_frames(scenario.fidelity) ? frames_seconds(scenario) : sampled_seconds(scenario, *work);
  if (seconds <= 60) return "";
  std::string_view quicker = "a shorter job";
  if (scenario.fidelity == Fidelity::Sampled) {
    if (flow_obstacle(scenario).empty()) quicker = "--fidelity flow, which is an estimate,";
  } else if (scenario.fidelity == Fidelity::Bit) {
    quicker = scenario.rtl_ports.empty() ? "--fidelity packet, which gives the same times," : quicker;
  } else if (work == nullptr) {
    quicker = "a shorter --duration";
  } else if (!scenario.probes.ports.empty()) {
    quicker = "--zoom TIME, which shows only a stretch,";
  } else if (sampling_obstacle(scenario).empty()) {
    quicker = "--fidelity sampled";
  }
  return fmt::format("at the {} level this will take roughly {}; {} would be quicker",
                     fidelity_names()[index(scenario.fidelity)], readable_duration(seconds), quicker);
}

}  // namespace nvlsim
