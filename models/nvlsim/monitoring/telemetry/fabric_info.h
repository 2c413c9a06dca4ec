// What a GPU says of the fabric that it has joined. Which state of its links gives which answer is assumed.
#pragma once

#include <optional>

#include "nvlsim/monitoring/telemetry/host.h"

namespace nvlsim {

/// In NVML's codes.
enum class FabricHealth : std::uint8_t { Healthy = 1, Unhealthy, LimitedCapacity };

constexpr int kCliqueId = 1;
constexpr std::string_view kClusterUuid = "00000000-0000-0000-0000-000000000001";

/// None before generation 4, and without switches.
std::optional<FabricHealth> fabric_health(const Host& host, const DeviceReading& gpu);

}  // namespace nvlsim
