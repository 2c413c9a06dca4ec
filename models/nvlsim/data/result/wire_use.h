// Where the bandwidth went: what a port's outgoing lanes did during the workload, in parts that add up to the
// wire rate.
#pragma once

#include <array>
#include <string_view>

#include "nvlsim/base/core/counters.h"
#include "nvlsim/base/core/time.h"

namespace nvlsim {

struct PortRecord;
struct Result;

enum class WirePart : std::uint8_t {
  Payload,
  Flags,                 // of NCCL's LL and LL128, which travel as data
  Headers,               // of packets with data
  RequestsAndResponses,  // packets without
  Framing,               // of flits and frames, with control messages, where it is not NVLink's
  Coding,                // of the flits that were sent
  Replay,
  CreditStall,
  ReplayStall,
  LanesOff,  // down, retraining, asleep, narrowed or slowed
  Idle
};

struct WirePartName {
  std::string_view key;
  std::string_view label;
};
/// By WirePart.
constexpr auto kWireParts = std::to_array<WirePartName>({{"payload", "payload"},
                                                         {"flags", "LL and LL128 flags"},
                                                         {"headers", "headers"},
                                                         {"requests_and_responses", "requests and responses"},
                                                         {"framing", "framing and control"},
                                                         {"coding", "coding"},
                                                         {"replay", "replay"},
                                                         {"credit_stall", "waiting for credits"},
                                                         {"replay_stall", "replay buffer full"},
                                                         {"lanes_off", "lanes off"},
                                                         {"idle", "idle"}});

/// In GB/s, as means over the workload.
struct WireUse {
  double wire = 0;
  std::array<double, kWireParts.size()> parts{};

  double& operator[](WirePart part) { return parts[index(part)]; }
  double operator[](WirePart part) const { return parts[index(part)]; }
  double share(WirePart part) const { return (*this)[part] / wire; }
  /// The share of the lanes' time, while they were on, in which they sent packets.
  double sending_share() const;
};

/// What the counts do not tell.
struct WireFacts {
  double gbytes_per_s;   // of all lanes at their full rate
  double coding_factor;  // wire bits for each bit of a flit
  Time duration;
  Time time_up;
  double rate_while_up;  // as a share of the full rate
};

WireUse account_for_wire(const PortCounts& counts, const WireFacts& facts);
/// Takes the flags out of the ports' payload, by the protocols that the result's collectives used.
void set_flags_apart(Result& result);

struct GpuWireUse {
  int gpus = 0;  // that sent any payload
  WireUse mean;  // of one of them, over all its NVLinks or else its host links
};
GpuWireUse gpu_wire_use(const Result& result);
/// The one with the highest sending_share(); null if none sent anything.
const PortRecord* busiest_port(const Result& result);

}  // namespace nvlsim
