#include "nvlsim/engine/fabric/device_faults.h"

#include <set>

namespace nvlsim {

void post_device_faults(const FaultSchedule& schedule, Time workload_start, FabricManager& manager) {
  using enum FaultKind;
  std::set<DeviceId> lost;
  for (const Episode& episode : schedule.episodes()) {
    if (episode.kind() == GpuDown) {
      for (const DeviceId gpu : episode.devices) {
        if (lost.insert(gpu).second)
          manager.post_gpu_loss(gpu, workload_start + std::max<Time>(0, episode.at));
      }
    }
    if (episode.until == kNever) continue;
    if (episode.kind() == GpuDown) manager.post_gpu_return(workload_start + episode.until);
    const bool took_lanes_away =
        SetOf{LaneDown, LaneStuck, LinkDown, SwitchDown, GpuDown}.has(episode.kind());
    manager.post_repair(episode.channels,
                        took_lanes_away ? FabricManager::Repair::OfLanes : FabricManager::Repair::Some,
                        workload_start + episode.until);
  }
}

}  // namespace nvlsim
