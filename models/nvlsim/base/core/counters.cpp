#include "nvlsim/base/core/counters.h"

#include <algorithm>
#include <functional>

namespace nvlsim {
namespace {

template <auto kMember>
std::span<Count> field(PortCounts& counts) {
  if constexpr (std::is_same_v<decltype(kMember), Count PortCounts::*>) {
    return {&(counts.*kMember), 1};
  } else {
    return counts.*kMember;
  }
}

using C = PortCounts;
using enum Basis;
using enum Needs;
using enum CounterGroup;

constexpr CounterRegister kThroughput{Throughput, 64, 64, 64, 64};
constexpr CounterRegister kNvlink5Throughput{Throughput};
constexpr CounterRegister kFull{Errors, 64, 64, 64, 64};
constexpr CounterRegister kNvlink5Errors{Errors};
constexpr CounterRegister kTruthOnly{TruthOnly};

// clang-format off
constexpr auto kSpecs = std::to_array<CounterSpec>({
  {"data_tx_bytes", field<&C::data_tx_bytes>, "bytes", Nothing, kThroughput, Published, "data flits sent; a resent flit counts once"},
  {"data_rx_bytes", field<&C::data_rx_bytes>, "bytes", Nothing, kThroughput, Published, "data flits accepted"},
  {"raw_tx_bytes", field<&C::raw_tx_bytes>, "bytes", Nothing, kThroughput, Published, "header, address-extension, byte-enable and data flits sent, stomped packets included"},
  {"raw_rx_bytes", field<&C::raw_rx_bytes>, "bytes", Nothing, kThroughput, Published, "the same flits accepted"},
  {"dataless_tx_bytes", field<&C::dataless_tx_bytes>, "bytes", Nothing, kTruthOnly, Assumed, "the part of raw_tx_bytes in requests and responses that carry no data"},
  {"packets_tx", field<&C::packets_tx>, "packets", Nothing, kNvlink5Throughput, Assumed, "packets sent; a resent packet counts once"},
  {"packets_rx", field<&C::packets_rx>, "packets", Nothing, kNvlink5Throughput, Assumed, "packets accepted"},
  {"crc_flit_errors", field<&C::crc_flit_errors>, "errors", PacketReplay, {Errors, 16, 31, 16, 31}, Assumed, "headers and idle flits whose CRC failed, at the receiver; climbs on an idle link too"},
  {"crc_data_errors", field<&C::crc_data_errors>, "errors", PacketReplay, {Errors, 16, 31, 16, 31}, Assumed, "the sum of lane_crc_errors"},
  {"lane_crc_errors", field<&C::lane_crc_errors>, "errors", PacketReplay, {Errors, 16, 31, 8, 8}, Assumed, "for each lane, the failed CRCs to which it added a wrong bit"},
  {"replays_tx", field<&C::replays_tx>, "replays", PacketReplay, {Errors, 16, 31, 8, 8}, Assumed, "rewinds of the replay buffer, at the sender, however much is resent"},
  {"replays_rx", field<&C::replays_rx>, "replays", PacketReplay, {Errors, 16, 31, 16, 16}, Assumed, "replay markers that arrived intact"},
  {"recoveries_succeeded", field<&C::recoveries_succeeded>, "recoveries", NvLink, {Errors, 16, 31, 10, 10}, Assumed, "recoveries that ended in ACTIVE; both ends count"},
  {"recoveries_failed", field<&C::recoveries_failed>, "recoveries", NvLink, {Errors, 16, 31, 10, 10}, Assumed, "recoveries that did not"},
  {"pre_fec_errors", field<&C::pre_fec_errors>, "bits", Fec, {Errors, 64, 64, 16, 31}, Assumed, "raw errors: bits that the FEC decoder corrected"},
  {"fec_histogram", field<&C::fec_histogram>, "codewords", ReedSolomon, kFull, Assumed, "bin k counts codewords with k corrected symbols; bin 0 is ordinary traffic and idling"},
  {"fec_uncorrectable", field<&C::fec_uncorrectable>, "codewords", Fec, {Errors, 64, 64, 16, 24}, Assumed, "effective errors: codewords that the decoder gave up on"},
  {"plr_retries", field<&C::plr_retries>, "retries", CodewordRetry, kFull, Assumed, "rewinds to a rejected codeword, at the sender"},
  {"plr_resent_codewords", field<&C::plr_resent_codewords>, "codewords", CodewordRetry, kFull, Assumed, "codewords that carried resent flits"},
  {"symbol_errors", field<&C::symbol_errors>, "errors", CodewordRetry, kFull, Assumed, "damage that got past FEC and retry, and that only the CRC caught"},
  {"malformed_packets_rx", field<&C::malformed_packets_rx>, "packets", CodewordRetry, kFull, Assumed, "headers that passed the CRC and made no sense"},
  {"integrity_errors", field<&C::integrity_errors>, "errors", CodewordRetry, kFull, Assumed, "times that the sender reached link.replay.limit"},
  {"discards_tx", field<&C::discards_tx>, "packets", CodewordRetry, kFull, Assumed, "packets that were sent the way of a dead link"},
  {"crc_error_sequences", field<&C::crc_error_sequences>, "errors", PacketReplay, kTruthOnly, Assumed, "runs of failed CRCs with no good one in between"},
  {"latency_histogram", field<&C::latency_histogram>, "packets", Switch, kThroughput, Published, "packets by their time from input to output port, at the output; the edges are 120, 200 and 1000 ns"},
  {"bit_errors", field<&C::bit_errors>, "bits", NvLink, kTruthOnly, Assumed, "bits that arrived wrong"},
  {"lane_bit_errors", field<&C::lane_bit_errors>, "bits", NvLink, kNvlink5Errors, Assumed, "the same for each lane"},
  {"crc_escapes", field<&C::crc_escapes>, "errors", NvLink, kTruthOnly, Assumed, "damage that passed the CRC"},
  {"stomped_packets_rx", field<&C::stomped_packets_rx>, "packets", NvLink, kNvlink5Errors, Assumed, "packets that a switch found bad after it had begun to forward them"},
  {"replayed_flits_tx", field<&C::replayed_flits_tx>, "flits", NvLink, kTruthOnly, Assumed, "flits sent again"},
  {"control_flits_tx", field<&C::control_flits_tx>, "flits", NvLink, kTruthOnly, Assumed, "flits that carried only a CRC, an ACK, credits or a marker"},
  {"low_power_entries", field<&C::low_power_entries>, "entries", NvLink, kTruthOnly, Assumed, "times that the port entered its low-power state"},
  {"credit_stall_ps", field<&C::credit_stall_ps>, "ps", Nothing, kTruthOnly, Assumed, "time with packets waiting and no credits for them"},
  {"replay_stall_ps", field<&C::replay_stall_ps>, "ps", NvLink, kTruthOnly, Assumed, "time with packets waiting and the replay buffer full"},
  {"arbitration_stall_ps", field<&C::arbitration_stall_ps>, "ps", Switch, kTruthOnly, Assumed, "time that the input was free, with packets waiting and no grant"},
  {"framing_tx_bytes", field<&C::framing_tx_bytes>, "bytes", OwnFraming, kTruthOnly, Assumed, "the headers, CRCs and padding of flits and frames, and control messages; only where the framing is not NVLink's"},
});
// clang-format on

}  // namespace

std::span<const CounterSpec> counter_specs() { return kSpecs; }

PortCounts& PortCounts::operator+=(const PortCounts& other) {
  PortCounts added = other;
  for (const CounterSpec& spec : kSpecs) {
    const std::span<Count> sum = spec.values(*this);
    std::ranges::transform(sum, spec.values(added), sum.begin(), std::plus());
  }
  return *this;
}

}  // namespace nvlsim
