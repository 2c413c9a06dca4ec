#include "nvlsim/monitoring/telemetry/fabric_info.h"

namespace nvlsim {

std::optional<FabricHealth> fabric_health(const Host& host, const DeviceReading& gpu) {
  constexpr int kFirstGeneration = 4;
  int wired = 0;
  int down = 0;
  for (const auto& [number, link] : gpu.links) {
    if (!link.peer || link.peer->kind != DeviceKind::NvSwitch) continue;
    ++wired;
    down += link.is_inactive() ? 1 : 0;
  }
  if (wired == 0 || host.parameters().link.generation < kFirstGeneration) return std::nullopt;
  return down == 0      ? FabricHealth::Healthy
         : down < wired ? FabricHealth::LimitedCapacity
                        : FabricHealth::Unhealthy;
}

}  // namespace nvlsim
