#include "nvlsim/monitoring/health/remote_ends.h"

#include <algorithm>

namespace nvlsim {
namespace {

/// On bridged H100 cards -R counts the local links from 0, while every other view has their true numbers.
void restore_link_numbers(DeviceReading& gpu) {
  std::vector<int> live;
  for (const auto& [number, link] : gpu.links) {
    if (!link.is_inactive()) live.push_back(number);
  }
  const bool counts_from_zero =
      !gpu.remotes.empty() && gpu.remotes.rbegin()->first + 1 == std::ssize(gpu.remotes);
  if (!counts_from_zero || live.size() != gpu.remotes.size()) return;
  std::map<int, RemoteEnd> restored;
  for (const auto& [number, remote] : gpu.remotes) restored[live[number]] = remote;
  gpu.remotes = std::move(restored);
}

/// A link that some GPU says it has to an address.
struct ClaimedLink {
  int near_link;
  int far_link;
};

/// How many of the claims on `bus_id` this GPU returns. None if it makes one itself.
std::size_t claims_returned(const DeviceReading& gpu, const std::string& bus_id,
                            const std::vector<ClaimedLink>& claims) {
  if (std::ranges::any_of(gpu.remotes, [&](const auto& held) { return held.second.bus_id == bus_id; }))
    return 0;
  return std::ranges::count_if(claims, [&](const ClaimedLink& claim) {
    return gpu.remotes.contains(claim.far_link) && gpu.remotes.at(claim.far_link).link == claim.near_link;
  });
}

/// An address is that of the one GPU that returns the most claims on it, and at least a quarter of them.
void find_owner(const std::string& bus_id, const std::vector<ClaimedLink>& claims, Snapshot& snapshot) {
  DeviceReading* best = nullptr;
  std::size_t most = 0;
  for (auto& [number, gpu] : snapshot.gpus) {
    if (gpu.bus_id == bus_id) return;
    const std::size_t returned = gpu.bus_id.empty() ? claims_returned(gpu, bus_id, claims) : 0;
    if (returned >= most) best = returned > most ? &gpu : nullptr;
    most = std::max(most, returned);
  }
  if (best != nullptr && 4 * most >= claims.size()) best->bus_id = bus_id;
}

}  // namespace

void connect_remote_ends(Snapshot& snapshot) {
  std::map<std::string, std::vector<ClaimedLink>> claims;
  for (auto& [number, gpu] : snapshot.gpus) {
    restore_link_numbers(gpu);
    for (const auto& [link, remote] : gpu.remotes) claims[remote.bus_id].push_back({link, remote.link});
  }
  claims.erase(std::string(kNoBusId));
  for (const auto& [bus_id, made] : claims) find_owner(bus_id, made, snapshot);

  std::map<std::string, int> owners;
  for (const auto& [number, gpu] : snapshot.gpus) owners[gpu.bus_id] = number;
  owners.erase("");
  for (auto& [number, gpu] : snapshot.gpus) {
    for (auto& [link, reading] : gpu.links) {
      const auto remote = gpu.remotes.find(link);
      if (remote != gpu.remotes.end() && owners.contains(remote->second.bus_id))
        reading.peer = {DeviceKind::Gpu, owners[remote->second.bus_id], remote->second.link};
    }
  }
  for (KernelMessage& message : snapshot.log) {
    if (message.source == DeviceKind::Gpu && owners.contains(message.bus_id))
      message.device = owners[message.bus_id];
  }
  for (StatusReport& report : snapshot.reports) {
    if (owners.contains(report.bus_id)) report.place = {DeviceKind::Gpu, owners[report.bus_id]};
  }
}

}  // namespace nvlsim
