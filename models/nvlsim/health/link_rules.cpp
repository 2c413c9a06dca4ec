// Every wired link is up, and runs at its full rate.
#include <fmt/core.h>

#include <algorithm>

#include "nvlsim/health/findings.h"
#include "nvlsim/telemetry/smi.h"

namespace nvlsim {
namespace {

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

}  // namespace

void check_links(const Evidence& evidence, HealthFindings& findings) {
  for (const auto& [number, gpu] : evidence.now.gpus) {
    const std::optional<ExpectedLinks> expected = evidence.expected_links(number);
    if (expected) {
      check_known_gpu(evidence, number, *expected, findings);
    } else {
      check_unknown_gpu(evidence, number, findings);
    }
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

}  // namespace nvlsim
