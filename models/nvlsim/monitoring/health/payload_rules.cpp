// What is sent arrives, and raw bytes include the payload.
#include <fmt/core.h>

#include <algorithm>

#include "nvlsim/base/core/text.h"
#include "nvlsim/base/protocol/packet.h"
#include "nvlsim/monitoring/health/findings.h"
#include "nvlsim/monitoring/telemetry/gpu_model.h"

namespace nvlsim {
namespace {

/// The tools read one link after another, while traffic goes on.
constexpr double kPayloadTolerance = 0.001;
constexpr std::size_t kGpusOnBoard = 8;

/// What may be on its way over one link, or lost with it, in KiB.
double kib_in_flight(const Evidence& evidence) {
  return 2 +
         (evidence.parameters ? 2.0 * evidence.parameters->link.replay.depth_flits * kFlitBytes / 1024 : 0);
}

bool is_conserved(Count sent, Count received, double slack_kib) {
  const auto [less, more] = std::minmax(sent, received);
  return static_cast<double>(more - less) <= kPayloadTolerance * static_cast<double>(more) + slack_kib;
}

/// Whether every link of the domain ends at a GPU that the text shows, or at a switch between them.
bool shows_whole_domain(const Evidence& evidence, const Snapshot& snapshot) {
  if (evidence.topology) {
    const Topology& topology = *evidence.topology;
    const auto leads_to_cpu = [&](const Port& port) {
      return is_nvlink(port.kind) && topology[port.device].kind == DeviceKind::Cpu;
    };
    return std::ssize(snapshot.gpus) == topology.gpu_count() &&
           std::ranges::none_of(topology.ports, leads_to_cpu);
  }
  // A host of a rack has four GPUs, and a DGX-2 sixteen.
  return snapshot.gpus.size() == kGpusOnBoard && snapshot.gpus.rbegin()->first + 1 == kGpusOnBoard &&
         !contains(snapshot.gpus.begin()->second.name, "SXM3") &&
         snapshot.gpus.begin()->second.name != kGenericGpu;
}

void check_domain_payload(const Evidence& evidence, const Snapshot& snapshot, HealthFindings& findings) {
  Count sent = 0;
  Count received = 0;
  std::size_t links = 0;
  for (const auto& [number, gpu] : snapshot.gpus) {
    const std::size_t links_before = links;
    for (const auto& [link, reading] : gpu.links) {
      if (!reading.values.contains({CounterId::DataTx}) || !reading.values.contains({CounterId::DataRx}))
        continue;
      sent += reading.values.at({CounterId::DataTx});
      received += reading.values.at({CounterId::DataRx});
      ++links;
    }
    const std::optional<ExpectedLinks> expected = evidence.expected_links(number);
    if (links - links_before < (expected ? expected->wired.size() : 1)) return;
  }
  if (!shows_whole_domain(evidence, snapshot)) return;
  const std::string totals = fmt::format("the GPUs sent {} KiB of payload and received {}", sent, received);
  if (is_conserved(sent, received, static_cast<double>(links) * kib_in_flight(evidence)))
    return findings.push_back({MachineHealth::Healthy, "payload", {}, totals + ", which agrees"});
  if (!evidence.parameters || evidence.parameters->link.generation < 4 ||
      (evidence.topology && evidence.topology->count(DeviceKind::NvSwitch) == 0))
    return findings.push_back(
        {MachineHealth::Suspect, "payload", {}, totals + "; packets were lost, or counters were cleared"});
  findings.push_back(
      {MachineHealth::Healthy, "payload", {}, totals + ", which need not agree where switches copy and add"});
}

/// Payload from an earlier reading will do, as it can only have been less.
void check_raw_bytes(const Snapshot& snapshot, const Snapshot* earlier, HealthFindings& findings) {
  snapshot.for_each_link([&](PortName port, const LinkReading& link) {
    const LinkReading* before = earlier != nullptr ? earlier->link(port) : nullptr;
    for (const auto& [data_id, raw_id] :
         {std::pair(CounterId::DataTx, CounterId::RawTx), {CounterId::DataRx, CounterId::RawRx}}) {
      const std::optional<Count> raw = value_of(link.values, {raw_id});
      std::optional<Count> data = value_of(link.values, {data_id});
      if (!data && before != nullptr) data = value_of(before->values, {data_id});
      if (raw && data > raw) {
        findings.push_back({MachineHealth::Suspect,
                            "raw_below_data",
                            {port},
                            fmt::format("{} is {} KiB, less than {} at {}, which it includes",
                                        counter(raw_id).name, *raw, counter(data_id).name, *data)});
      }
    }
  });
}

}  // namespace

void check_throughput(const Evidence& evidence, HealthFindings& findings) {
  const Snapshot* before = evidence.before ? &*evidence.before : nullptr;
  check_raw_bytes(evidence.now, before, findings);
  check_domain_payload(evidence, evidence.now, findings);
  if (before == nullptr) return;
  check_raw_bytes(*before, nullptr, findings);
  check_domain_payload(evidence, *before, findings);
}

}  // namespace nvlsim
