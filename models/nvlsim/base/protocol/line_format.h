// Rates and delays that follow from a link's parameters. Every level of detail takes them from here.
#pragma once

#include <bit>
#include <cstdint>

#include "nvlsim/base/core/counters.h"
#include "nvlsim/base/core/parameters.h"
#include "nvlsim/base/protocol/packet.h"

namespace nvlsim {

using LaneMask = std::uint8_t;

/// What training settles on for one direction.
struct LineFormat {
  LaneMask lanes = 0;
  std::uint8_t rate_step = 0;  // each step halves the lane rate

  int width() const { return std::popcount(lanes); }
  bool operator==(const LineFormat&) const = default;
};

LineFormat full_format(const LinkParameters& link);
/// The lowest `width` of `lanes`.
LaneMask lowest_lanes(LaneMask lanes, int width);

constexpr int kRsSymbolBits = 10;

/// The unit in which flits pass the FEC: whole flits in, whole codewords out.
struct FecBlock {
  int flits;
  int codewords;
  int codeword_bits;
  int symbol_bits;
  int correctable_symbols;

  int wire_bits() const { return codewords * codeword_bits; }
};
FecBlock fec_block(const LinkParameters& link);

double lane_rate_gbps(const LinkParameters& link, LineFormat format);
/// Coding included.
double flit_time_ps(const LinkParameters& link, LineFormat format);
/// That of a flit or of a byte, as framing.h has it.
double slot_time_ps(const LinkParameters& link, LineFormat format);
/// From a slot's first bit leaving until the far end has decoded and checked it.
Time flit_delay(const LinkParameters& link, LineFormat format);
/// From a packet's last flit leaving until its ACK is back, at worst.
Time ack_round_trip(const LinkParameters& link, LineFormat format);
/// link.replay.timeout, and more on a link that has become slower.
Time replay_timeout(const LinkParameters& link, LineFormat format);
/// For each step of a recovery.
Time recovery_timeout(const LinkParameters& link, std::uint8_t rate_step);

/// Line coding included.
double pcie_byte_time_ps(const PcieParameters& pcie);

/// Whether NVLink's header can name the link's channels, and count as far as its buffers are deep. If not,
/// only descriptors can cross.
bool totals_fit_header(const LinkParameters& link);

/// Below this, Reed-Solomon corrects all independent errors, which healthy lanes have too.
constexpr double kHighestBackgroundBer = 1e-9;
inline bool is_noisy(const LinkParameters& link) {
  return link.ber > (link.fec.code >= FecCode::Rs544 ? kHighestBackgroundBer : 0);
}

/// Whether a receiver asks again for what has failed its CRC, and for a codeword that it has rejected.
bool nacks_bad_crc(const LinkParameters& link);
inline bool nacks_codewords(const LinkParameters& link) {
  return link.replay.unit == RetryUnit::Codeword && link.replay.trigger != RetryTrigger::Timeout;
}

inline Count PortCounts::*replay_counter(const LinkParameters& link) {
  return link.replay.unit == RetryUnit::Codeword ? &PortCounts::plr_retries : &PortCounts::replays_tx;
}

/// A byte-enable flit covers no more than half of the longest packet.
inline bool kernel_requests_are_masked(const GpuParameters& gpu) {
  return gpu.kernel_byte_enables && gpu.kernel_packet_bytes <= kMaxMaskedBytes;
}

}  // namespace nvlsim
