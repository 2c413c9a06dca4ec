// What the layers above ask of an endpoint (a GPU or a CPU), and what it asks of them.
#pragma once

#include <cstdint>
#include <optional>

#include "nvlsim/base/core/parameters.h"
#include "nvlsim/base/protocol/packet.h"
#include "nvlsim/base/protocol/transport.h"
#include "nvlsim/hardware/kernel/wayfinder.h"
#include "nvlsim/random.h"

namespace nvlsim {

class AccessListener {
 public:
  virtual ~AccessListener() = default;
  /// Writes to one target finish in the order in which they were submitted, and so do the other accesses.
  virtual void on_access_done(std::uint64_t cookie, Time now) = 0;
  /// The newest access of this kind to its target has wholly left the packetizer.
  virtual void on_access_issued(Time /*now*/) {}
};

/// Any number of bytes, which the packetizer cuts up. The pointers stay valid until the access is done.
struct Access {
  Opcode opcode;
  DeviceId target;  // or a multicast group
  std::uint64_t address;
  std::int64_t bytes;
  int packet_bytes;
  /// What is written or added, and where a read, an atomic or a probe leaves what it got. Null for no real
  /// data.
  std::uint8_t* data = nullptr;
  /// One for each byte; 0 leaves the byte alone. The first and the last byte of each packet must be enabled.
  const std::uint8_t* byte_enables = nullptr;
  /// A write carries a byte-enable flit even where it needs none.
  bool always_masked = false;
  /// Another write follows soon, so this one's response may be collapsed with that one's.
  bool more_follows = false;
  AccessListener* listener = nullptr;
  std::uint64_t cookie = 0;
};

class Completer {
 public:
  virtual ~Completer() = default;
  /// `data`, for a request that is answered with some, may be null if the run has no real data.
  virtual void complete(const Packet& request, PayloadRef data, Time now) = 0;
};

/// A window's arrivals are announced twice, as a hint to the cache: first for the records of their sources,
/// then for the entries that those point to.
enum class PrefetchStage : std::uint8_t { Records, Entries };

/// Serves the requests that reach an endpoint. Only a read can come twice, after a link has failed.
class Memory {
 public:
  virtual ~Memory() = default;
  /// Must complete the request, at once or from a later task of the same endpoint.
  virtual void serve(const Packet& request, Completer& completer, Time now) = 0;
  virtual void prefetch_write(const Packet& /*write*/, PrefetchStage /*stage*/) const {}
};

class DeliveryObserver;

/// Is told of what no endpoint can put right.
class ErrorListener {
 public:
  virtual ~ErrorListener() = default;
  virtual void on_unreachable(DeviceId from, DeviceId target, Time now) = 0;
  /// No answer has come for gpu.request_timeout. Requests to a group have no `target`.
  virtual void on_timeout(DeviceId from, std::optional<DeviceId> target, Time now) = 0;
  virtual void on_poison(DeviceId at, Time now) = 0;
};

struct EndpointConfig {
  const GpuParameters& parameters;
  const MulticastGroups& groups;
  DeviceId id;
  int endpoints;
  /// Whether packets that were given no data get some, as the bit level needs.
  bool invents_data;
  Random random;  // for the spray
  // These two are told by message.
  DeliveryObserver& observer;
  ErrorListener& errors;
  std::optional<RoutingConfig> forwarding;  // where it passes on other GPUs' packets
};

}  // namespace nvlsim
