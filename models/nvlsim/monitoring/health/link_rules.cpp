// Every wired link is up, and runs at its full rate.
#include <fmt/core.h>

#include <algorithm>

#include "nvlsim/monitoring/health/findings.h"
#include "nvlsim/monitoring/telemetry/smi.h"

namespace nvlsim {
namespace {

HealthFinding links_down(std::vector<PortName> places) {
  return {.health = MachineHealth::Faulty,
          .rule = "link_down",
          .places = std::move(places),
          .text = "down (DCGM error 14)",
          .is_dcgm_incident = true};
}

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

/// Whether the GPUs that have links up may be cards that bridges join in pairs, so that one is left over.
bool may_be_bridged_cards(const Snapshot& snapshot) {
  constexpr std::size_t kMostLinksOfBridge = 4;
  constexpr std::size_t kGpusOnSmallestBoard = 4;
  std::size_t most_up = 0;
  int linked = 0;
  for (const auto& [number, gpu] : snapshot.gpus) {
    const std::size_t up = links_in_state(gpu, LinkStatus::Up).size();
    most_up = std::max(most_up, up);
    linked += up > 0 ? 1 : 0;
  }
  return most_up <= kMostLinksOfBridge || (linked == 2 && snapshot.gpus.size() < kGpusOnSmallestBoard);
}

/// Without the wiring, only a difference between the GPUs tells a dead link from one that was never wired.
void check_unknown_gpu(const Evidence& evidence, int number, HealthFindings& findings) {
  const DeviceReading& gpu = evidence.now.gpus.at(number);
  const std::vector<int> down = evidence.dead_links(number);
  if (down.empty() && !gpu.all_links_down) return;
  const auto add = [&](MachineHealth health, const char* text) {
    findings.push_back({health, "link_down", ports_of(number, down), text});
  };
  const std::size_t up = links_in_state(gpu, LinkStatus::Up).size();
  const bool others_have_more = std::ranges::any_of(evidence.now.gpus, [&](const auto& other) {
    return links_in_state(other.second, LinkStatus::Up).size() > up;
  });
  if (others_have_more && up == 0 && may_be_bridged_cards(evidence.now)) {
    add(MachineHealth::Unknown, "inactive, as on a card that no bridge joins; give --system if one does");
  } else if (!gpu.reported_down.empty()) {
    findings.push_back(links_down(ports_of(number, down)));
  } else if (others_have_more) {
    add(MachineHealth::Suspect, "inactive, and another GPU has more links up; --system says which are wired");
  } else {
    add(MachineHealth::Unknown, "inactive, which a link that was never wired is too; give --system");
  }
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
    findings.push_back(links_down(ports_of(number, dead)));
  } else if (const std::vector<int> idle = gpu.links_down(); !idle.empty()) {
    findings.push_back({MachineHealth::Healthy, "unwired", ports_of(number, idle),
                        fmt::format("inactive but not wired; {} links are", wired)});
  }
}

/// How many of its links the text speaks of. Counters do not make up for a list of states that was cut short.
std::size_t links_listed(const DeviceReading& gpu) {
  const std::size_t with_state = gpu.links.size() - links_in_state(gpu, LinkStatus::NotShown).size();
  return std::max(with_state > 0 ? with_state : gpu.links.size(), gpu.remotes.size());
}

void check_all_listed(const Evidence& evidence, int number, std::size_t wired, HealthFindings& findings) {
  const DeviceReading& gpu = evidence.now.gpus.at(number);
  const std::size_t listed = links_listed(gpu);
  const bool shows_states = links_in_state(gpu, LinkStatus::NotShown).size() < gpu.links.size();
  const bool is_summed_up = !gpu.totals.empty() || !gpu.older_totals.empty() || !gpu.reported_down.empty();
  if (listed >= wired || gpu.all_links_down || !gpu.nvlinks_to.empty() || (is_summed_up && !shows_states))
    return;
  // -l picks the same link of every GPU.
  const bool is_one_picked = wired > 2 && std::ranges::all_of(evidence.now.gpus, [](const auto& each) {
                               return links_listed(each.second) == 1;
                             });
  findings.push_back({is_one_picked ? MachineHealth::Healthy : MachineHealth::Unknown, "links_not_shown",
                      ports_of(number, {}),
                      fmt::format("the text lists {} of its {} links; the others {}", listed, wired,
                                  is_one_picked ? "are not judged" : "may be down")});
}

void check_disabled_links(const Evidence& evidence, int number, HealthPolicy policy,
                          HealthFindings& findings) {
  std::vector<int> disabled = links_in_state(evidence.now.gpus.at(number), LinkStatus::Disabled);
  if (const std::optional<ExpectedLinks> expected = evidence.expected_links(number))
    std::erase_if(disabled, [&](int link) { return !std::ranges::binary_search(expected->wired, link); });
  if (disabled.empty()) return;
  findings.push_back({policy == HealthPolicy::Strict ? MachineHealth::Faulty : MachineHealth::Healthy,
                      "link_disabled", ports_of(number, disabled),
                      "disabled, as under MIG; DCGM raises nothing for that, and --policy strict does"});
}

}  // namespace

void check_links(const Evidence& evidence, HealthPolicy policy, HealthFindings& findings) {
  bool has_dead_gpu_link = false;
  for (const auto& [number, gpu] : evidence.now.gpus) {
    const std::size_t earlier = findings.size();
    if (const std::optional<ExpectedLinks> expected = evidence.expected_links(number)) {
      check_known_gpu(evidence, number, *expected, findings);
      check_all_listed(evidence, number, expected->wired.size(), findings);
    } else {
      check_unknown_gpu(evidence, number, findings);
    }
    check_disabled_links(evidence, number, policy, findings);
    has_dead_gpu_link |= std::ranges::any_of(std::span(findings).subspan(earlier), &HealthFinding::is_alarm);
  }
  evidence.now.for_each_link([&](PortName port, const LinkReading& link) {
    // A link to a GPU is told at the GPU, and pasted text does not say where a switch's port leads.
    const bool is_own_link =
        link.peer ? link.peer->kind == port.kind && port < *link.peer : !has_dead_gpu_link;
    if (port.kind == DeviceKind::NvSwitch && !is_own_link) return;
    if (port.kind == DeviceKind::NvSwitch && link.status == LinkStatus::Down)
      findings.push_back(links_down({port}));
    if (const double share = evidence.rate_share(link); share < kLeastRateShare) {
      findings.push_back(
          {MachineHealth::Faulty,
           "narrow_link",
           {port},
           fmt::format("runs at {}, {:.0f}% of its rate", speed_text(link.mbytes_per_s), 100 * share)});
    }
  });
}

}  // namespace nvlsim
