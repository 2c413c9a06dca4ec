#include "nvlsim/engine/fabric/device_faults.h"

namespace nvlsim {

void post_device_faults(const FaultSchedule& schedule, Time workload_start, FabricManager& manager) {
  using enum FaultKind;
  for (const Episode& episode : schedule.episodes()) {
    for (const DeviceId gpu : episode.kind() == GpuDown ? episode.devices : std::span<const DeviceId>()) {
      manager.post_gpu_loss(gpu, workload_start + std::max<Time>(0, episode.at));
      if (episode.until != kNever) manager.post_gpu_return(gpu, workload_start + episode.until);
    }
    if (episode.until == kNever) continue;
    manager.post_repair(
        episode.channels,
        episode.takes_lanes_away() ? FabricManager::Repair::OfLanes : FabricManager::Repair::Some,
        workload_start + episode.until);
  }
}

}  // namespace nvlsim
