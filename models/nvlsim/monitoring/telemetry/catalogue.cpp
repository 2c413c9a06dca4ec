#include "nvlsim/monitoring/telemetry/catalogue.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "nvlsim/base/protocol/line_format.h"
#include "nvlsim/monitoring/telemetry/packed_ber.h"

namespace nvlsim {
namespace {

using C = PortCounts;

/// NVML has fields for two lanes of generation 5.
constexpr int kNvlink5Lanes = 2;

template <Count C::*kMember>
Count plain(const Registers& port) {
  return port.counts.*kMember;
}

template <Count C::*kMember>
Count kib(const Registers& port) {
  return port.counts.*kMember / 1024;
}

template <auto kMember>
Count entry(const Registers& port) {
  return (port.counts.*kMember)[port.element];
}

template <Count C::*kData, Count C::*kRaw>
Count profiled(const Registers& port) {
  return port.counts.*(port.parameters.counters.profiled_bytes == ProfiledBytes::Raw ? kRaw : kData);
}

template <int kBin>
Count latency_bin(const Registers& port) {
  return port.counts.latency_histogram[kBin];
}

Count sum_of(std::span<const Count> counts) { return std::reduce(counts.begin(), counts.end()); }

Count nothing(const Registers& /*port*/) { return 0; }
Count payload_kib(const Registers& port) {
  return kib<&C::data_tx_bytes>(port) + kib<&C::data_rx_bytes>(port);
}
Count recoveries(const Registers& port) {
  return port.counts.recoveries_succeeded + port.counts.recoveries_failed;
}
Count timed_packets(const Registers& port) { return sum_of(port.counts.latency_histogram); }
Count codewords(const Registers& port) {
  return sum_of(port.counts.fec_histogram) + port.counts.fec_uncorrectable;
}

Count ber_of(Count errors, const Registers& port) {
  const double bits = static_cast<double>(codewords(port)) * fec_block(port.parameters.link).codeword_bits;
  return bits > 0 ? pack_ber(static_cast<double>(errors) / bits) : kNoErrorsWord;
}
Count effective_ber(const Registers& port) { return ber_of(port.counts.fec_uncorrectable, port); }
Count symbol_ber(const Registers& port) { return ber_of(port.counts.symbol_errors, port); }
Count raw_ber(const Registers& port) { return ber_of(sum_of(port.counts.lane_bit_errors), port); }
Count lane_raw_ber(const Registers& port) {
  return ber_of(port.counts.lane_bit_errors[port.element] * port.parameters.link.lanes, port);
}

constexpr auto declare_catalogue() {
  using Id = CounterId;
  using enum Basis;
  using enum CounterFamily;
  using enum CounterForm;
  using enum CountingEnd;
  using enum Symptom;
  // clang-format off
  return std::to_array<Counter>({
  {Id::DataTx, "data_tx", Gpu, Total, Sender, None, "data_tx_bytes", kib<&C::data_tx_bytes>, "KiB",
   {138}, {}, "Data Tx", "", Published, "payload sent; a resent flit counts once"},
  {Id::DataRx, "data_rx", Gpu, Total, Receiver, None, "data_rx_bytes", kib<&C::data_rx_bytes>, "KiB",
   {139}, {}, "Data Rx", "", Published, "payload accepted; over a whole domain it adds up to the payload sent"},
  {Id::RawTx, "raw_tx", Gpu, Total, Sender, None, "raw_tx_bytes", kib<&C::raw_tx_bytes>, "KiB",
   {140}, {}, "Raw Tx", "", Published, "payload and headers sent, without idle flits"},
  {Id::RawRx, "raw_rx", Gpu, Total, Receiver, None, "raw_rx_bytes", kib<&C::raw_rx_bytes>, "KiB",
   {141}, {}, "Raw Rx", "", Published, "payload and headers accepted"},
  {Id::Bandwidth, "bandwidth", Gpu, RateInThousands, Both, None, "data_tx_bytes", payload_kib, "1000 KiB/s",
   {}, {449, "DEV_NVLINK_BANDWIDTH_TOTAL"}, "", "", Published,
   "payload sent plus received; already a rate, although the exporter calls it a counter"},
  {Id::ProfiledTx, "profiled_tx", Gpu, Rate, Sender, None, "data_tx_bytes", profiled<&C::data_tx_bytes, &C::raw_tx_bytes>, "bytes/s",
   {}, {1011, "PROF_NVLINK_TX_BYTES"}, "", "", Assumed, "bytes sent; counters.profiled_bytes says whether with headers"},
  {Id::ProfiledRx, "profiled_rx", Gpu, Rate, Receiver, None, "data_rx_bytes", profiled<&C::data_rx_bytes, &C::raw_rx_bytes>, "bytes/s",
   {}, {1012, "PROF_NVLINK_RX_BYTES"}, "", "", Assumed, "bytes received; counters.profiled_bytes says whether with headers"},
  {Id::LastXid, "last_xid", Gpu, LastCode, Both, None, "", nothing, "code",
   {}, {230, "DEV_XID_ERRORS"}, "", "", Published, "the GPU's last Xid, which is no count and never returns to 0"},

  {Id::Replay, "replay", DataLink, Total, Sender, Resend, "replays_tx", plain<&C::replays_tx>, "replays",
   {161, 0, {46, 108, 52}}, {499, "DEV_NVLINK_ERROR_DL_REPLAY", 429, "DEV_NVLINK_REPLAY_ERROR_COUNT_TOTAL", "420-425,463-468,426-428,487-489"},
   "Replay Errors", "Replay Error", Assumed, "rewinds of the replay buffer, however much is resent; only under traffic"},
  {Id::Recovery, "recovery", DataLink, Total, Both, Recovery, "recoveries_succeeded", recoveries, "recoveries",
   {162, 1, {53, 114, 59}}, {498, "DEV_NVLINK_ERROR_DL_RECOVERY", 439, "DEV_NVLINK_RECOVERY_ERROR_COUNT_TOTAL", "430-435,469-474,436-438,491-493"},
   "Recovery Errors", "Recovery Error", Assumed, "retrainings, after replays kept failing or a lane lost its lock"},
  {Id::CrcFlit, "crc_flit", DataLink, Total, Receiver, Damage, "crc_flit_errors", plain<&C::crc_flit_errors>, "errors",
   {163, 2, {32, 96, 38}}, {497, "DEV_NVLINK_ERROR_DL_CRC", 409, "DEV_NVLINK_CRC_FLIT_ERROR_COUNT_TOTAL", "400-405,451-456,406-408,481-483"},
   "CRC Errors", "CRC FLIT Error", Assumed, "failed CRCs, on an idle link too; see counters.crc_counts"},
  {Id::CrcData, "crc_data", DataLink, Total, Receiver, Damage, "crc_data_errors", plain<&C::crc_data_errors>, "errors",
   {0, 3, {39, 102, 45}}, {0, "", 419, "DEV_NVLINK_CRC_DATA_ERROR_COUNT_TOTAL", "410-415,457-462,416-418,484-486"},
   "", "CRC Data Error", Assumed, "failed CRCs, once for each lane that had a part in them"},
  {Id::LaneCrc, "lane_crc", DataLink, ByLane, Receiver, Damage, "lane_crc_errors", entry<&C::lane_crc_errors>, "errors",
   {}, {}, "Lane {} CRC Errors", "", Assumed, "failed CRCs to which one lane added a wrong bit"},
  {Id::Ecc, "ecc", DataLink, Total, Receiver, Corrected, "pre_fec_errors", plain<&C::pre_fec_errors>, "bits",
   {0, 4, {148, 154, 160}}, {0, "", 1220, "DEV_NVLINK_ECC_DATA_ERROR_COUNT_TOTAL"},
   "", "", Assumed, "bits that the lanes' code corrected, which cause no CRC error and no replay"},

  {Id::TxPackets, "tx_packets", Nvlink5, Total, Sender, None, "packets_tx", plain<&C::packets_tx>, "packets",
   {201}, {1200, "DEV_NVLINK_COUNT_TX_PACKETS"}, "Tx packets", "", Published, "packets sent"},
  {Id::TxBytes, "tx_bytes", Nvlink5, Total, Sender, None, "raw_tx_bytes", plain<&C::raw_tx_bytes>, "bytes",
   {202}, {1201, "DEV_NVLINK_COUNT_TX_BYTES"}, "Tx bytes", "", Assumed, "bytes sent, with headers"},
  {Id::RxPackets, "rx_packets", Nvlink5, Total, Receiver, None, "packets_rx", plain<&C::packets_rx>, "packets",
   {203}, {1202, "DEV_NVLINK_COUNT_RX_PACKETS"}, "Rx packets", "", Published, "packets accepted"},
  {Id::RxBytes, "rx_bytes", Nvlink5, Total, Receiver, None, "raw_rx_bytes", plain<&C::raw_rx_bytes>, "bytes",
   {204}, {1203, "DEV_NVLINK_COUNT_RX_BYTES"}, "Rx bytes", "", Assumed, "bytes accepted, with headers"},
  {Id::Malformed, "malformed", Nvlink5, Total, Receiver, Damage, "malformed_packets_rx", plain<&C::malformed_packets_rx>, "packets",
   {206}, {1204, "DEV_NVLINK_COUNT_RX_MALFORMED_PACKET_ERRORS"}, "Malformed packet Errors", "Malformed Packet Error", Assumed,
   "headers that passed the CRC and made no sense"},
  {Id::BufferOverrun, "buffer_overrun", Nvlink5, Total, Receiver, FollowOn, "", nothing, "packets",
   {207}, {1205, "DEV_NVLINK_COUNT_RX_BUFFER_OVERRUN_ERRORS"}, "Buffer overrun Errors", "Buffer Overrun Error", Published,
   "packets dropped for lack of a buffer; the model's credits rule that out, so it reads 0"},
  {Id::RxErrors, "rx_errors", Nvlink5, Total, Receiver, Damage, "symbol_errors", plain<&C::symbol_errors>, "packets",
   {208}, {1206, "DEV_NVLINK_COUNT_RX_ERRORS"}, "Rx Errors", "Rx Error", Assumed, "packets that failed the CRC after FEC and retry"},
  {Id::RxRemoteErrors, "rx_remote_errors", Nvlink5, Total, Receiver, FollowOn, "stomped_packets_rx", plain<&C::stomped_packets_rx>, "packets",
   {209}, {1207, "DEV_NVLINK_COUNT_RX_REMOTE_ERRORS"}, "Rx remote Errors", "Rx Remote Error", Published,
   "packets that came marked as bad; the fault is on an earlier link, not on this one"},
  {Id::RxGeneralErrors, "rx_general_errors", Nvlink5, Total, Receiver, FollowOn, "", nothing, "packets",
   {210}, {1208, "DEV_NVLINK_COUNT_RX_GENERAL_ERRORS"}, "Rx General Errors", "Rx General Error", Published,
   "headers that do not match their packet; the model counts those as malformed, so it reads 0"},
  {Id::LinkIntegrity, "link_integrity", Nvlink5, Total, Sender, FollowOn, "integrity_errors", plain<&C::integrity_errors>, "errors",
   {211}, {1209, "DEV_NVLINK_COUNT_LOCAL_LINK_INTEGRITY_ERRORS"}, "Local link integrity Errors", "Link Integrity Error", Assumed,
   "times that a local error threshold, taken to be link.replay.limit, was crossed"},
  {Id::TxDiscards, "tx_discards", Nvlink5, Total, Sender, FollowOn, "discards_tx", plain<&C::discards_tx>, "packets",
   {212}, {1210, "DEV_NVLINK_COUNT_TX_DISCARDS"}, "Tx discards", "Tx Discards", Assumed, "outgoing packets dropped as the link was down"},
  {Id::RecoveriesSucceeded, "recovery_successes", Nvlink5, Total, Both, Recovery, "recoveries_succeeded", plain<&C::recoveries_succeeded>, "recoveries",
   {213}, {1211, "DEV_NVLINK_COUNT_LINK_RECOVERY_SUCCESSFUL_EVENTS"}, "Link recovery successful events", "", Published, "retrainings that ended with the link up"},
  {Id::RecoveriesFailed, "recovery_failures", Nvlink5, Total, Both, Recovery, "recoveries_failed", plain<&C::recoveries_failed>, "recoveries",
   {214}, {1212, "DEV_NVLINK_COUNT_LINK_RECOVERY_FAILED_EVENTS"}, "Link recovery failed events", "", Published, "retrainings that did not"},
  {Id::RecoveryEvents, "recovery_events", Nvlink5, Total, Both, Recovery, "recoveries_succeeded", recoveries, "recoveries",
   {215}, {1213, "DEV_NVLINK_COUNT_LINK_RECOVERY_EVENTS"}, "Total link recovery events", "", Published, "retrainings, whatever their end"},
  {Id::EffectiveErrors, "effective_errors", Nvlink5, Total, Receiver, Damage, "fec_uncorrectable", plain<&C::fec_uncorrectable>, "codewords",
   {219}, {1219, "DEV_NVLINK_COUNT_EFFECTIVE_ERRORS"}, "Effective Errors", "Effective Error", Assumed,
   "codewords with more wrong symbols than FEC corrects, on an idle link too"},
  {Id::EffectiveBer, "effective_ber", Nvlink5, PackedBer, Receiver, Damage, "fec_uncorrectable", effective_ber, "packed ratio",
   {220}, {1217, "DEV_NVLINK_COUNT_EFFECTIVE_BER"}, "Effective BER", "Effective BER", Assumed,
   "effective errors over the bits received; 15e-255 means none"},
  {Id::SymbolErrors, "symbol_errors", Nvlink5, Total, Receiver, Damage, "symbol_errors", plain<&C::symbol_errors>, "errors",
   {221}, {1214, "DEV_NVLINK_COUNT_RX_SYMBOL_ERRORS"}, "Symbol Errors", "Rx Symbol Error", Assumed, "damage that got past FEC and retry"},
  {Id::SymbolBer, "symbol_ber", Nvlink5, PackedBer, Receiver, Damage, "symbol_errors", symbol_ber, "packed ratio",
   {222}, {1215, "DEV_NVLINK_COUNT_SYMBOL_BER"}, "Symbol BER", "Symbol BER", Assumed,
   "symbol errors over the bits received; 15e-255 means none"},
  {Id::FecBin, "fec_bin", Nvlink5, ByBin, Receiver, Corrected, "fec_histogram", entry<&C::fec_histogram>, "codewords",
   {235}, {1404, "DEV_NVLINK_COUNT_FEC_HISTORY_{}", 0, "", "1404-1419"}, "FEC Errors - {}", "", Assumed,
   "codewords with this many corrected symbols; bin 0 counts the clean ones, idle or not, and is no error"},
  {Id::RawErrors, "raw_errors", Nvlink5, ByLane, Receiver, Corrected, "lane_bit_errors", entry<&C::lane_bit_errors>, "bits",
   {289}, {}, "Raw Errors Lane {}", "", Published, "wrong bits on one lane before FEC; a healthy link has some"},
  {Id::LaneRawBer, "lane_raw_ber", Nvlink5, PackedBerByLane, Receiver, Corrected, "lane_bit_errors", lane_raw_ber, "packed ratio",
   {291}, {}, "Raw BER Lane {}", "", Assumed, "a lane's raw errors over its bits; nvidia-smi prints the packed word, so 2061 is 8e-13"},
  {Id::RawBer, "raw_ber", Nvlink5, PackedBer, Receiver, Corrected, "lane_bit_errors", raw_ber, "packed ratio",
   {293}, {}, "Raw BER Total", "", Assumed, "the same over all lanes"},
  {Id::PlrBlocks, "plr_blocks", Nvlink5, Total, Sender, None, "fec_histogram", codewords, "codewords",
   {294}, {589, "DEV_NVLINK_PPCNT_PLR_XMIT_CODES"}, "PLR Xmit Blocks", "", Assumed,
   "codewords sent, idle or not; taken to equal those received, as both directions run at one rate"},
  {Id::PlrRetryBlocks, "plr_retry_blocks", Nvlink5, Total, Sender, Resend, "plr_resent_codewords", plain<&C::plr_resent_codewords>, "codewords",
   {295}, {590, "DEV_NVLINK_PPCNT_PLR_XMIT_RETRY_CODES"}, "PLR Xmit Retry Blocks", "", Published, "codewords sent again; only under traffic"},
  {Id::PlrRetryEvents, "plr_retry_events", Nvlink5, Total, Sender, Resend, "plr_retries", plain<&C::plr_retries>, "retries",
   {}, {591, "DEV_NVLINK_PPCNT_PLR_XMIT_RETRY_EVENTS"}, "", "", Assumed, "rewinds to a rejected codeword, however much is resent"},

  {Id::SwitchTx, "switch_tx", Switch, Total, Sender, None, "data_tx_bytes", kib<&C::data_tx_bytes>, "KiB",
   {}, {780, "DEV_NVSWITCH_LINK_THROUGHPUT_TX"}, "", "", Assumed, "payload sent"},
  {Id::SwitchRx, "switch_rx", Switch, Total, Receiver, None, "data_rx_bytes", kib<&C::data_rx_bytes>, "KiB",
   {}, {781, "DEV_NVSWITCH_LINK_THROUGHPUT_RX"}, "", "", Assumed, "payload accepted"},
  {Id::SwitchReplay, "switch_replay", Switch, Total, Sender, Resend, "replays_tx", plain<&C::replays_tx>, "replays",
   {}, {784, "DEV_NVSWITCH_LINK_REPLAY_ERRORS"}, "", "", Assumed, "rewinds of the replay buffer; only under traffic"},
  {Id::SwitchRecovery, "switch_recovery", Switch, Total, Both, Recovery, "recoveries_succeeded", recoveries, "recoveries",
   {}, {785, "DEV_NVSWITCH_LINK_RECOVERY_ERRORS"}, "", "", Assumed, "retrainings"},
  {Id::SwitchFlit, "switch_crc_flit", Switch, Total, Receiver, Damage, "crc_flit_errors", plain<&C::crc_flit_errors>, "errors",
   {}, {786, "DEV_NVSWITCH_LINK_FLIT_ERRORS"}, "", "", Assumed, "failed CRCs, on an idle link too; see counters.crc_counts"},
  {Id::SwitchCrc, "switch_crc_data", Switch, Total, Receiver, Damage, "crc_data_errors", plain<&C::crc_data_errors>, "errors",
   {}, {787, "DEV_NVSWITCH_LINK_CRC_ERRORS"}, "", "", Assumed, "failed CRCs, once for each lane that had a part in them"},
  {Id::SwitchLaneCrc, "switch_lane_crc", Switch, ByLane, Receiver, Damage, "lane_crc_errors", entry<&C::lane_crc_errors>, "errors",
   {}, {809, "DEV_NVSWITCH_LINK_CRC_ERRORS_LANE{}", 0, "", "809-812,817-820"}, "", "", Assumed, "failed CRCs to which one lane added a wrong bit"},
  {Id::SwitchEcc, "switch_ecc", Switch, Total, Receiver, Corrected, "pre_fec_errors", plain<&C::pre_fec_errors>, "bits",
   {}, {788, "DEV_NVSWITCH_LINK_ECC_ERRORS"}, "", "", Assumed, "bits that the lanes' code corrected"},
  {Id::LatencyLow, "latency_low", Switch, Total, Sender, None, "latency_histogram", latency_bin<0>, "packets",
   {}, {789, "DEV_NVSWITCH_LINK_LATENCY_LOW_VC0"}, "", "", Assumed, "packets that spent under 120 ns in the switch; the model shows every virtual channel as VC0"},
  {Id::LatencyMedium, "latency_medium", Switch, Total, Sender, None, "latency_histogram", latency_bin<1>, "packets",
   {}, {793, "DEV_NVSWITCH_LINK_LATENCY_MEDIUM_VC0"}, "", "", Assumed, "packets that spent 120 to 200 ns in the switch"},
  {Id::LatencyHigh, "latency_high", Switch, Total, Sender, None, "latency_histogram", latency_bin<2>, "packets",
   {}, {797, "DEV_NVSWITCH_LINK_LATENCY_HIGH_VC0"}, "", "", Assumed, "packets that spent 200 to 1000 ns in the switch"},
  {Id::LatencyPanic, "latency_panic", Switch, Total, Sender, None, "latency_histogram", latency_bin<3>, "packets",
   {}, {801, "DEV_NVSWITCH_LINK_LATENCY_PANIC_VC0"}, "", "", Assumed, "packets that spent 1000 ns or more in the switch"},
  {Id::LatencyCount, "latency_count", Switch, Total, Sender, None, "latency_histogram", timed_packets, "packets",
   {}, {805, "DEV_NVSWITCH_LINK_LATENCY_COUNT_VC0"}, "", "", Assumed, "packets in all four latency bins"},
  {Id::LastFatalSxid, "last_fatal_sxid", Switch, LastCode, Both, None, "", nothing, "code",
   {}, {856, "DEV_NVSWITCH_FATAL_ERRORS"}, "", "", Assumed, "the switch's last fatal SXid"},
  {Id::LastNonFatalSxid, "last_non_fatal_sxid", Switch, LastCode, Both, None, "", nothing, "code",
   {}, {857, "DEV_NVSWITCH_NON_FATAL_ERRORS"}, "", "", Assumed, "the switch's last SXid that was not fatal"},
  });
  // clang-format on
}

constexpr auto kCatalogue = declare_catalogue();
static_assert(std::ranges::all_of(kCatalogue,
                                  [](const Counter& row) { return &kCatalogue[index(row.id)] == &row; }),
              "the rows follow the order of CounterId");

Count overflowed(Count value, int bits, Overflow overflow) {
  return overflow == Overflow::Wrap ? value & highest_count(bits) : std::min(value, highest_count(bits));
}

bool belongs(CounterFamily family, PortTraits port) {
  const bool is_nvlink5 = counts_as_nvlink5(port.link->generation);
  switch (family) {
    case CounterFamily::Gpu: return !port.on_switch;
    case CounterFamily::DataLink: return !port.on_switch && !is_nvlink5;
    case CounterFamily::Switch: return port.on_switch && !is_nvlink5;
    default: return is_nvlink5;
  }
}

}  // namespace

std::span<const Counter> catalogue() { return kCatalogue; }

bool Counter::is_zero(Count value) const { return is_ber() ? value % kNoErrorsWord == 0 : value == 0; }

int Counter::elements(int lanes) const {
  if (form == CounterForm::ByBin) return kFecHistogramBins;
  if (form != CounterForm::ByLane && form != CounterForm::PackedBerByLane) return 1;
  return family == CounterFamily::Nvlink5 ? std::min(lanes, kNvlink5Lanes) : lanes;
}

std::optional<std::size_t> Counter::source_position() const {
  static const auto positions = [] {
    std::array<std::size_t, kCatalogue.size()> found{};
    std::ranges::transform(kCatalogue, found.begin(), [](const Counter& row) {
      return std::ranges::find(counter_specs(), row.source, &CounterSpec::name) - counter_specs().begin();
    });
    return found;
  }();
  return source.empty() ? std::nullopt : std::optional(positions[index(id)]);
}

int Counter::bits_on(PortTraits port) const {
  if (!belongs(family, port)) return 0;
  return source.empty() ? 64 : register_bits(counter_specs()[*source_position()], port);
}

const std::vector<CounterSlot>& all_slots() {
  static const std::vector<CounterSlot> slots = [] {
    std::vector<CounterSlot> listed;
    for (const Counter& row : kCatalogue) {
      for (int element = 0; element < row.elements(kMaxLanes); ++element) listed.push_back({row.id, element});
    }
    return listed;
  }();
  return slots;
}

std::string with_element(std::string_view pattern, int element) {
  return fmt::format(fmt::runtime(pattern), element);
}

std::string slot_name(CounterSlot slot) {
  const Counter& row = counter(slot.id);
  return std::string(row.name) + (row.elements(kMaxLanes) > 1 ? std::to_string(slot.element) : "");
}

CounterValues read_counters(const CounterView& registers, const Parameters& parameters, bool on_switch) {
  const PortTraits port{&parameters.link, on_switch, parameters.counters};
  CounterValues values;
  for (const Counter& row : kCatalogue) {
    const int bits = row.form == CounterForm::LastCode ? 0 : row.bits_on(port);
    if (bits == 0 || (!row.source.empty() && !registers.present[*row.source_position()])) continue;
    for (int element = 0; element < row.elements(parameters.link.lanes); ++element) {
      const Count value = row.read({registers.values, parameters, element});
      // Both outcomes of a recovery share one register.
      values[{row.id, element}] = row.symptom == Symptom::Recovery
                                      ? overflowed(value, bits, parameters.counters.error_overflow)
                                      : value;
    }
  }
  return values;
}

std::optional<Count> older_field_value(Count value, const Parameters& parameters) {
  const OlderFields answer =
      parameters.link.generation == 4 ? parameters.counters.hopper_older_fields : OlderFields::Counted;
  if (answer == OlderFields::NotSupported) return std::nullopt;
  return answer == OlderFields::Zero ? 0 : value;
}

}  // namespace nvlsim
