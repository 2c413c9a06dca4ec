// The codes and structures of NVML that the stand-in uses, laid out as its clients expect on a 64-bit host.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace nvlsim::nvml {

enum class Status : int {
  Success = 0,
  Uninitialized = 1,
  InvalidArgument = 2,
  NotSupported = 3,
  NotFound = 6,
  InsufficientSize = 7,
  DriverNotLoaded = 9,
  Timeout = 10,
  GpuIsLost = 15,
  VersionMismatch = 25,
  Unknown = 999,
};

/// A client only hands these back.
struct GpuHandle {
  int index;
};
struct EventSet;

enum class ValueType : int { Unsigned = 1, UnsignedLongLong = 3 };

struct FieldValue {
  std::uint32_t field_id;
  std::uint32_t scope_id;
  std::int64_t timestamp_us;
  std::int64_t latency_us;
  ValueType type;
  Status status;
  std::uint64_t value;  // a narrower one lies in its low bytes
};
static_assert(sizeof(FieldValue) == 40 && offsetof(FieldValue, value) == 32);

/// As a scope, it asks for the sum over a GPU's links.
constexpr std::uint32_t kAllLinks = ~std::uint32_t{0};

struct PciInfo {
  std::array<char, 16> short_bus_id;
  std::uint32_t domain;
  std::uint32_t bus;
  std::uint32_t device;
  std::uint32_t device_id;
  std::uint32_t subsystem_id;
  std::array<char, 32> bus_id;
};
static_assert(sizeof(PciInfo) == 68 && offsetof(PciInfo, bus_id) == 36);

constexpr std::uint64_t kXidEvent = 0x8;

struct EventData {
  const GpuHandle* gpu;
  std::uint64_t type;
  std::uint64_t xid;
  std::uint32_t gpu_instance;
  std::uint32_t compute_instance;
};
static_assert(sizeof(EventData) == 32);

constexpr unsigned kMostLinks = 36;

constexpr std::uint8_t kFabricCompleted = 3;

struct PlainFabricInfo {
  std::array<std::uint8_t, 16> cluster_uuid;
  Status status;
  std::uint32_t clique_id;
  std::uint8_t state;
};

/// Version 2 ends before the summary.
struct FabricInfo {
  std::uint32_t version;  // its size, with its number in the top byte
  PlainFabricInfo plain;
  std::uint32_t health_mask;
  std::uint8_t summary;
};
static_assert(sizeof(FabricInfo) == 40 && offsetof(FabricInfo, summary) == 36);

enum class RemoteType : int { Gpu = 0, Npu = 1, Switch = 2 };

}  // namespace nvlsim::nvml
