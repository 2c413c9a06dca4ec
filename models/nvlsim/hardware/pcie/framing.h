// What a PCIe link spends on a packet and on its own upkeep. Every level of detail takes it from here.
#pragma once

#include <algorithm>

#include "nvlsim/base/core/parameters.h"
#include "nvlsim/base/protocol/packet.h"

namespace nvlsim {

/// An ACK and a credit update, sent at most this often.
constexpr int kDllpPairBytes = 16;
constexpr Time kDllpInterval = 200 * kNanosecond;

inline int tlp_bytes(const PcieParameters& pcie, const Packet& packet) {
  constexpr int kDwordBytes = 4;
  const int data_bytes =
      packet.data_flits == 0 ? 0 : (packet.bytes + kDwordBytes - 1) / kDwordBytes * kDwordBytes;
  const int tlps = std::max(1, (data_bytes + pcie.max_payload_bytes - 1) / pcie.max_payload_bytes);
  return data_bytes + tlps * pcie.tlp_overhead_bytes;
}

/// The PCIe switch stands for the root complex, whose way to memory is as wide as all the GPUs' links
/// together.
inline PcieParameters host_link(PcieParameters pcie, int gpus) {
  pcie.lanes *= gpus;
  return pcie;
}

}  // namespace nvlsim
