// Indices with types of their own, so that a port cannot be passed as a device.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace nvlsim {

/// A GPU, CPU or switch. GPUs come first, so GPU n is device n; CPUs follow them.
enum class DeviceId : std::uint16_t {};
/// One end of a link, numbered over the whole system.
enum class PortId : std::uint32_t {};
/// A port's position among the wired ports of its own device.
using LocalPort = std::uint16_t;

/// The most endpoints (GPUs and CPUs) that a packet header can tell apart.
constexpr int kMaxEndpoints = 1024;
constexpr int kMaxSwitchPorts = 512;
constexpr int kMaxEndpointPorts = 64;
constexpr int kMaxLanes = 8;

template <class Enum>
  requires std::is_enum_v<Enum>
constexpr std::size_t index(Enum id) {
  return static_cast<std::size_t>(id);
}

}  // namespace nvlsim
