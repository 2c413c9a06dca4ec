#include "nvlsim/base/protocol/line_format.h"

#include <algorithm>
#include <cmath>

#include "nvlsim/base/protocol/framing.h"

namespace nvlsim {
namespace {

FecBlock reed_solomon(int symbols, int message_symbols, int interleave) {
  // What is left of a message after its whole flits goes to transcoding, and carries nothing here.
  return {.flits = message_symbols * kRsSymbolBits / kFlitBits * interleave,
          .codewords = interleave,
          .codeword_bits = symbols * kRsSymbolBits,
          .symbol_bits = kRsSymbolBits,
          .correctable_symbols = (symbols - message_symbols) / 2};
}

/// The depth of the decoder's pipeline, which is fixed.
double awaited_flits(const LinkParameters& link) {
  const int block_flits = fec_block(link).flits;
  const Framing framing(link);
  // A block, and a packet that reaches into the next one.
  if (framing.is_nvlink()) return block_flits == 1 ? 1 : block_flits + kMaxPacketFlits;
  const bool block_holds_whole_flits =
      link.framing.packing == Packing::Flits && block_flits * kFlitBytes % link.framing.flit_bytes == 0;
  return block_flits +
         (block_holds_whole_flits ? 0 : static_cast<double>(framing.shared_bytes()) / kFlitBytes);
}

Time flit_times(double flits, const LinkParameters& link, LineFormat format) {
  return static_cast<Time>(std::ceil(flits * flit_time_ps(link, format)));
}

}  // namespace

LineFormat full_format(const LinkParameters& link) {
  return {static_cast<LaneMask>((1 << link.lanes) - 1), 0};
}

LaneMask lowest_lanes(LaneMask lanes, int width) {
  while (std::popcount(lanes) > width) lanes ^= std::bit_floor(lanes);
  return lanes;
}

FecBlock fec_block(const LinkParameters& link) {
  switch (link.fec.code) {
    case FecCode::Ecc89: {
      const int flits = std::max(1, link.lanes / 2);
      return {.flits = flits,
              .codewords = 2 * flits,
              .codeword_bits = 72,
              .symbol_bits = 1,
              .correctable_symbols = 1};
    }
    case FecCode::Rs544: return reed_solomon(544, 514, link.fec.interleave);
    case FecCode::Rs272: return reed_solomon(272, 258, link.fec.interleave);
    case FecCode::None: break;
  }
  return {.flits = 1, .codewords = 1, .codeword_bits = kFlitBits, .symbol_bits = 1, .correctable_symbols = 0};
}

double lane_rate_gbps(const LinkParameters& link, LineFormat format) {
  return link.lane_rate_gbps / (1 << format.rate_step);
}

double flit_time_ps(const LinkParameters& link, LineFormat format) {
  const FecBlock block = fec_block(link);
  return block.wire_bits() * double{kNanosecond} /
         (block.flits * format.width() * lane_rate_gbps(link, format));
}

double slot_time_ps(const LinkParameters& link, LineFormat format) {
  return flit_time_ps(link, format) * Framing(link).slot_bytes() / kFlitBytes;
}

Time flit_delay(const LinkParameters& link, LineFormat format) {
  const Time decoding = link.fec.code == FecCode::None ? 0 : link.fec.latency;
  return link.latency + decoding + flit_times(awaited_flits(link), link, format);
}

Time ack_round_trip(const LinkParameters& link, LineFormat format) {
  // The ACK waits for a header to ride in, and then perhaps for a packet that has just begun.
  const double burst_flits = static_cast<double>(Framing(link).longest_burst_bytes()) / kFlitBytes;
  return 2 * flit_delay(link, format) + link.replay.ack_delay + flit_times(burst_flits, link, format);
}

Time replay_timeout(const LinkParameters& link, LineFormat format) {
  return link.replay.timeout + 2 * (ack_round_trip(link, format) - ack_round_trip(link, full_format(link)));
}

Time recovery_timeout(const LinkParameters& link, std::uint8_t rate_step) {
  // The partner may have begun late, and the handshake takes a few trips.
  return 4 * std::max(link.training.recovery_time, link.power.wake_time) +
         16 * flit_delay(link, {1, rate_step});
}

double pcie_byte_time_ps(const PcieParameters& pcie) {
  constexpr double kWireBitsPerByte = 8 * 130.0 / 128;
  const int lane_rate_gbps = 1 << pcie.generation;
  return kWireBitsPerByte * kNanosecond / (pcie.lanes * lane_rate_gbps);
}

bool totals_fit_header(const LinkParameters& link) {
  const auto fit = [](const CreditParameters& credits) {
    const int pools = credits.sharing == BufferSharing::Shared ? kVcs : 1;
    return pools * std::max(credits.headers, credits.data_flits) < 1 << kCreditBits;
  };
  return has_nvlink_format(link) && link.virtual_channels <= kVcs &&
         link.replay.depth_flits < 1 << kSequenceBits && fit(link.credits) && fit(link.gpu_credits) &&
         fit(link.switch_credits);
}

bool nacks_bad_crc(const LinkParameters& link) {
  const ReplayParameters& replay = link.replay;
  if (replay.trigger != RetryTrigger::Auto) return replay.trigger == RetryTrigger::Nack;
  return replay.scheme == RetryScheme::Selective || link.framing.packing != Packing::None;
}

}  // namespace nvlsim
