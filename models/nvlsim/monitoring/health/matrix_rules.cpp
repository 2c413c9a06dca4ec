// A pasted `nvidia-smi topo -m` against the wiring, or against itself.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "nvlsim/base/topology/smi_matrix.h"
#include "nvlsim/monitoring/health/findings.h"

namespace nvlsim {
namespace {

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

/// Whether the GPU's name says how many links it has, the text shows their states, and its row has as many.
bool agrees_with_link_states(const Evidence& evidence, int number) {
  const DeviceReading& gpu = evidence.now.gpus.at(number);
  const std::optional<ExpectedLinks> expected = evidence.expected_links(number);
  const auto up =
      std::ranges::count_if(gpu.links, [](const auto& link) { return link.second.status == LinkStatus::Up; });
  int in_row = 0;
  int widest = 0;
  for (const auto& [other, links] : gpu.nvlinks_to) {
    in_row += std::min(links, kMaxEndpointPorts);
    widest = std::max(widest, links);
  }
  // Behind switches each cell has all of a GPU's links. Without them, the cells add up to that.
  const bool is_switched =
      std::ranges::all_of(gpu.nvlinks_to, [&](const auto& cell) { return cell.second == widest; });
  return expected && up == std::ssize(expected->wired) && (in_row == up || (is_switched && widest == up));
}

/// Without the wiring, a GPU stands out only if its best path is worse than another GPU's.
void check_matrix_alone(const Evidence& evidence, HealthFindings& findings) {
  const Snapshot& snapshot = evidence.now;
  std::map<int, int> widest;
  int widest_of_all = 0;
  bool has_only_pairs = true;
  for (const auto& [number, gpu] : snapshot.gpus) {
    has_only_pairs &=
        std::ranges::count_if(gpu.nvlinks_to, [](const auto& cell) { return cell.second > 0; }) <= 1;
    for (const auto& [other, links] : gpu.nvlinks_to) {
      widest[number] = std::max(widest[number], links);
      widest_of_all = std::max(widest_of_all, links);
    }
  }
  for (const auto& [number, links] : widest) {
    // Bridges join cards in pairs, and may leave some out.
    if (links < widest_of_all && (links > 0 || !has_only_pairs)) {
      findings.push_back(
          {MachineHealth::Suspect,
           "topology",
           {{DeviceKind::Gpu, number}},
           fmt::format("has at most {} links to another GPU, where others have {}", links, widest_of_all)});
    }
  }
  if (std::ranges::all_of(widest,
                          [&](const auto& row) { return agrees_with_link_states(evidence, row.first); }))
    return;
  findings.push_back({MachineHealth::Unknown,
                      "topology",
                      {},
                      "the matrix does not say how many links there should be; give --system"});
}

}  // namespace

void check_matrix(const Evidence& evidence, HealthFindings& findings) {
  std::set<int> named;
  for (const auto& [number, gpu] : evidence.now.gpus) {
    for (const auto& [other, links] : gpu.nvlinks_to) named.insert({number, other});
  }
  if (named.empty()) return;
  if (!evidence.topology) return check_matrix_alone(evidence, findings);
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

}  // namespace nvlsim
