// What the parts of remote memory share. docs/remote-memory.md shows how they fit together.
#pragma once

#include <functional>
#include <span>

#include "nvlsim/hardware/gpu/access.h"

namespace nvlsim {

/// The unit of coherence, and the most that one packet of remote memory carries.
constexpr int kLineBytes = 128;
/// Each endpoint owns the addresses from its number times this on.
constexpr std::uint64_t kRegionBytes = std::uint64_t{1} << 40;
/// Where an endpoint's memory lies among its packet addresses. The collective transport has the page below.
constexpr std::uint64_t kFirstPacketAddress = kPageBytes;
/// A byte enable that is on, as TLM has it.
constexpr std::uint8_t kEnabled = 0xFF;

constexpr std::uint64_t address_of(DeviceId owner, std::uint64_t offset) {
  return index(owner) * kRegionBytes + offset;
}
constexpr DeviceId owner_of(std::uint64_t address) { return static_cast<DeviceId>(address / kRegionBytes); }
constexpr std::uint64_t offset_of(std::uint64_t address) { return address % kRegionBytes; }
constexpr std::uint64_t line_of(std::uint64_t address) { return address - address % kLineBytes; }

using Continuation = std::function<void(Time now)>;

/// An endpoint, as seen by what runs within its core.
class EndpointCore {
 public:
  virtual ~EndpointCore() = default;
  virtual void submit(const Access& access, Time now) = 0;
  /// Runs `task` in the core, at `time`, or gpu.entry_latency after this call from outside if that is later.
  virtual void enter(Time time, Continuation task) = 0;
  /// Runs `task` at the present time, once the caller has returned.
  virtual void defer(Time now, Continuation task) = 0;
  virtual bool reaches(DeviceId target) const = 0;
};

struct StoreAccess {
  bool writes;
  std::uint64_t offset;
  std::span<std::uint8_t> data;
  std::span<std::uint8_t> byte_enables{};  // of a write: none, or one for each byte
};

/// The bytes that an endpoint owns.
class Store {
 public:
  virtual ~Store() = default;
  /// `done` runs in the endpoint's core, at once or later.
  virtual void access(const StoreAccess& access, Continuation done, Time now) = 0;
  /// Takes no time, and returns the number of bytes moved.
  virtual std::size_t debug(const StoreAccess& access) = 0;
};

enum class Outcome : std::uint8_t { Done, OutOfReach, FabricFailed };

/// An initiator's access, of any length within one endpoint's memory. The spans stay valid until `done`.
struct MemoryRequest {
  enum class Kind : std::uint8_t { Read, Write, AtomicAdd, Flush };

  Kind kind;
  std::uint64_t address = 0;
  std::span<std::uint8_t> data{};                // an atomic leaves the old value here
  std::span<const std::uint8_t> byte_enables{};  // none, or a pattern that repeats
  std::uint64_t addend = 0;
  std::function<void(Outcome, Time)> done{};

  bool enables(std::size_t byte) const {
    return byte_enables.empty() || byte_enables[byte % byte_enables.size()] != 0;
  }
};

}  // namespace nvlsim
