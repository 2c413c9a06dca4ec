// What holds on every healthy machine, whatever the policy.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "nvlsim/health/findings.h"
#include "nvlsim/protocol/packet.h"
#include "nvlsim/telemetry/gpu_model.h"
#include "nvlsim/telemetry/smi.h"
#include "nvlsim/topology/smi_matrix.h"

namespace nvlsim {
namespace {

/// The tools read one link after another, while traffic goes on.
constexpr double kPayloadTolerance = 0.001;
constexpr std::size_t kGpusOnBoard = 8;

std::vector<PortName> ports_of(int gpu, const std::vector<int>& links) {
  std::vector<PortName> ports;
  ports.reserve(links.size());
  for (const int link : links) ports.push_back({DeviceKind::Gpu, gpu, link});
  if (ports.empty()) ports.push_back({DeviceKind::Gpu, gpu});
  return ports;
}

std::vector<int> links_in_state(const DeviceReading& gpu, LinkStatus status) {
  std::vector<int> links;
  for (const auto& [number, link] : gpu.links) {
    if (link.status == status) links.push_back(number);
  }
  return links;
}

/// Without the wiring, only a difference between the GPUs tells a dead link from one that was never wired.
void check_unknown_gpu(const Evidence& evidence, int number, HealthFindings& findings) {
  const DeviceReading& gpu = evidence.now.gpus.at(number);
  const std::vector<int> down = evidence.dead_links(number);
  if (down.empty() && !gpu.all_links_down) return;
  const std::size_t up = links_in_state(gpu, LinkStatus::Up).size();
  const bool others_have_more = std::ranges::any_of(evidence.now.gpus, [&](const auto& other) {
    return links_in_state(other.second, LinkStatus::Up).size() > up;
  });
  findings.push_back({others_have_more ? MachineHealth::Suspect : MachineHealth::Unknown, "link_down",
                      ports_of(number, down),
                      others_have_more
                          ? "inactive, and another GPU has more links up; --system says which are wired"
                          : "inactive, which a link that was never wired is too; give --system"});
}

void check_known_gpu(const Evidence& evidence, int number, const ExpectedLinks& expected,
                     HealthFindings& findings) {
  const DeviceReading& gpu = evidence.now.gpus.at(number);
  const std::vector<int> dead = evidence.dead_links(number);
  const std::size_t wired = expected.wired.size();
  if (expected.may_stand_alone && dead.size() == wired) {
    findings.push_back({MachineHealth::Unknown, "link_down", ports_of(number, dead),
                        "inactive, as on a GPU that is connected to no other; give --system if it is"});
  } else if (!dead.empty() || (gpu.all_links_down && !evidence.topology)) {
    findings.push_back({MachineHealth::Faulty, "link_down", ports_of(number, dead), "down (DCGM error 14)"});
  } else if (const std::vector<int> idle = links_in_state(gpu, LinkStatus::Down); !idle.empty()) {
    findings.push_back({MachineHealth::Healthy, "unwired", ports_of(number, idle),
                        fmt::format("inactive but not wired; {} links are", wired)});
  }
  const std::size_t listed = std::max(gpu.links.size(), gpu.remotes.size());
  const bool is_summed_up =
      gpu.all_links_down || !gpu.totals.empty() || !gpu.older_totals.empty() || !gpu.nvlinks_to.empty();
  if (listed < wired && !is_summed_up) {
    // A single link was asked for with -l.
    findings.push_back(
        {listed == 1 && wired > 2 ? MachineHealth::Healthy : MachineHealth::Unknown, "links_not_shown",
         ports_of(number, {}),
         fmt::format("the text lists {} of its {} links; the others may be down", listed, wired)});
  }
}

/// The pairs of GPUs with fewer links between them than `expected` gives.
template <class Expected>
void report_short_cells(const Snapshot& snapshot, Expected expected, HealthFindings& findings) {
  std::set<int> blamed;
  for (const auto& [number, gpu] : snapshot.gpus) {
    const auto is_short = [&, row = number](const auto& cell) {
      return cell.second < expected(row, cell.first);
    };
    const auto is_full = [&](const auto& cell) { return cell.second > 0 && !is_short(cell); };
    const auto first = std::ranges::find_if(gpu.nvlinks_to, is_short);
    if (first == gpu.nvlinks_to.end() || std::ranges::any_of(gpu.nvlinks_to, is_full)) continue;
    blamed.insert(number);
    findings.push_back({MachineHealth::Faulty,
                        "topology",
                        {{DeviceKind::Gpu, number}},
                        fmt::format("has too few links to every GPU: {} of {} to gpu{}", first->second,
                                    expected(number, first->first), first->first)});
  }
  for (const auto& [number, gpu] : snapshot.gpus) {
    for (const auto& [other, links] : gpu.nvlinks_to) {
      const bool is_told = blamed.contains(number) || blamed.contains(other) ||
                           (other < number && snapshot.gpus.contains(other));
      if (links >= expected(number, other) || is_told) continue;
      findings.push_back({MachineHealth::Faulty,
                          "topology",
                          {{DeviceKind::Gpu, number}, {DeviceKind::Gpu, other}},
                          fmt::format("have {} of {} links between them", links, expected(number, other))});
    }
  }
}

/// Without the wiring, a GPU stands out only if its best path is worse than another GPU's.
void check_matrix_alone(const Snapshot& snapshot, HealthFindings& findings) {
  std::map<int, int> widest;
  int widest_of_all = 0;
  for (const auto& [number, gpu] : snapshot.gpus) {
    for (const auto& [other, links] : gpu.nvlinks_to) {
      widest[number] = std::max(widest[number], links);
      widest_of_all = std::max(widest_of_all, links);
    }
  }
  for (const auto& [number, links] : widest) {
    if (links < widest_of_all) {
      findings.push_back(
          {MachineHealth::Suspect,
           "topology",
           {{DeviceKind::Gpu, number}},
           fmt::format("has at most {} links to another GPU, where others have {}", links, widest_of_all)});
    }
  }
  findings.push_back({MachineHealth::Unknown,
                      "topology",
                      {},
                      "the matrix does not say how many links there should be; give --system"});
}

std::optional<Count> payload(const LinkReading* link, CounterId on_gpu, CounterId on_switch) {
  if (link == nullptr) return std::nullopt;
  const std::optional<Count> value = value_of(link->values, {on_gpu});
  return value ? value : value_of(link->values, {on_switch});
}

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
         snapshot.gpus.begin()->second.name.find("SXM3") == std::string::npos &&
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
  const bool may_multicast = !evidence.parameters || evidence.parameters->link.generation >= 4;
  findings.push_back({MachineHealth::Suspect,
                      "payload",
                      {},
                      totals + "; packets were lost, or counters were cleared" +
                          (may_multicast ? ", or the switches multicast" : "")});
}

/// For a result, which shows both ends of every link.
void check_link_payload(const Evidence& evidence, HealthFindings& findings) {
  evidence.now.for_each_link([&](PortName port, const LinkReading& link) {
    const std::optional<Count> sent = payload(&link, CounterId::DataTx, CounterId::SwitchTx);
    const std::optional<Count> received =
        payload(link.peer ? evidence.now.link(*link.peer) : nullptr, CounterId::DataRx, CounterId::SwitchRx);
    if (sent && received && !is_conserved(*sent, *received, kib_in_flight(evidence)))
      findings.push_back(
          {MachineHealth::Suspect,
           "payload",
           {port},
           fmt::format("sent {} KiB of payload, and {} received {}", *sent, link.peer->text(), *received)});
  });
}

/// Payload from an earlier reading will do, as it can only have been less.
void check_raw_bytes(const Snapshot& snapshot, const Snapshot* earlier, HealthFindings& findings) {
  snapshot.for_each_link([&](PortName port, const LinkReading& link) {
    for (const auto& [data_id, raw_id] :
         {std::pair(CounterId::DataTx, CounterId::RawTx), {CounterId::DataRx, CounterId::RawRx}}) {
      const std::optional<Count> raw = value_of(link.values, {raw_id});
      std::optional<Count> data = value_of(link.values, {data_id});
      if (!data && earlier != nullptr) data = payload(earlier->link(port), data_id, data_id);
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

void check_links(const Evidence& evidence, HealthFindings& findings) {
  for (const auto& [number, gpu] : evidence.now.gpus) {
    const std::optional<ExpectedLinks> expected = evidence.expected_links(number);
    expected ? check_known_gpu(evidence, number, *expected, findings)
             : check_unknown_gpu(evidence, number, findings);
  }
  evidence.now.for_each_link([&](PortName port, const LinkReading& link) {
    // A link to a GPU is told at the GPU.
    const bool is_trunk = port.kind == DeviceKind::NvSwitch && link.peer && link.peer->kind == port.kind;
    if (port.kind == DeviceKind::NvSwitch && (!is_trunk || *link.peer < port)) return;
    if (is_trunk && link.status == LinkStatus::Down)
      findings.push_back({MachineHealth::Faulty, "link_down", {port}, "down (DCGM error 14)"});
    if (const double share = evidence.rate_share(link); share < kLeastRateShare) {
      findings.push_back(
          {MachineHealth::Faulty,
           "narrow_link",
           {port},
           fmt::format("runs at {}, {:.0f}% of its rate", speed_text(link.mbytes_per_s), 100 * share)});
    }
  });
}

void check_matrix(const Evidence& evidence, HealthFindings& findings) {
  std::set<int> named;
  for (const auto& [number, gpu] : evidence.now.gpus) {
    for (const auto& [other, links] : gpu.nvlinks_to) named.insert({number, other});
  }
  if (named.empty()) return;
  if (!evidence.topology) return check_matrix_alone(evidence.now, findings);
  const std::vector<int> gpus(named.begin(), named.end());
  const NvlinkMatrix matrix = nvlink_matrix(*evidence.topology, gpus);
  const auto position = [&](int gpu) { return std::ranges::lower_bound(gpus, gpu) - gpus.begin(); };
  const auto expected = [&](int gpu, int other) { return matrix[position(gpu)][position(other)]; };
  report_short_cells(evidence.now, expected, findings);
  for (const auto& [number, gpu] : evidence.now.gpus) {
    for (const auto& [other, links] : gpu.nvlinks_to) {
      if (links <= expected(number, other)) continue;
      return findings.push_back(
          {MachineHealth::Unknown,
           "topology",
           {{DeviceKind::Gpu, number}, {DeviceKind::Gpu, other}},
           fmt::format("have {} links between them and the system has {}, so the text is from another", links,
                       expected(number, other))});
    }
  }
}

void check_throughput(const Evidence& evidence, HealthFindings& findings) {
  const Snapshot* before = evidence.before ? &*evidence.before : nullptr;
  check_raw_bytes(evidence.now, before, findings);
  if (evidence.is_simulated) return check_link_payload(evidence, findings);
  check_domain_payload(evidence, evidence.now, findings);
  if (before == nullptr) return;
  check_raw_bytes(*before, nullptr, findings);
  check_domain_payload(evidence, *before, findings);
}

}  // namespace nvlsim
