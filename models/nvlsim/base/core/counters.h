// What happened at a port, and the declaration of each count: who sees it, and how wide it is.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "nvlsim/base/core/ids.h"
#include "nvlsim/base/core/parameter_value.h"

namespace nvlsim {

using Count = std::uint64_t;
using LaneCounts = std::array<Count, kMaxLanes>;
constexpr int kFecHistogramBins = 16;
constexpr int kLatencyHistogramBins = 4;

/// The exact tallies. counters.cpp says what each means.
struct PortCounts {
  Count data_tx_bytes, raw_tx_bytes, packets_tx;
  Count data_rx_bytes, raw_rx_bytes, packets_rx;
  Count control_flits_tx, dataless_tx_bytes;
  std::array<Count, kLatencyHistogramBins> latency_histogram;
  Count replayed_flits_tx, stomped_packets_rx;
  Count credit_stall_ps, replay_stall_ps, arbitration_stall_ps;
  Count crc_flit_errors, crc_data_errors, crc_escapes;
  Count replays_tx, replays_rx, plr_retries, plr_resent_codewords;
  Count recoveries_succeeded, recoveries_failed, low_power_entries;
  Count bit_errors, pre_fec_errors, fec_uncorrectable, symbol_errors;
  LaneCounts lane_crc_errors, lane_bit_errors;
  std::array<Count, kFecHistogramBins> fec_histogram;
  Count crc_error_sequences, malformed_packets_rx, integrity_errors, discards_tx;
  Count framing_tx_bytes;

  PortCounts& operator+=(const PortCounts& other);
};

/// What a port must have for a count to exist there.
enum class Needs : std::uint8_t {
  Nothing,
  NvLink,
  PacketReplay,
  CodewordRetry,
  Fec,
  ReedSolomon,
  Switch,
  OwnFraming
};

/// The registers of a group overflow alike, and are cleared together.
enum class CounterGroup : std::uint8_t { TruthOnly, Throughput, Errors };

/// How software sees a count: the bits of its register, or 0 where it has none. From generation 5 on, all but
/// the truth-only counts have 64.
struct CounterRegister {
  CounterGroup group;
  int gpu;  // up to generation 3
  int later_gpu;
  int nvswitch;  // up to generation 3
  int later_switch;
};

struct CounterSpec {
  std::string_view name;
  std::span<Count> (*values)(PortCounts&);
  std::string_view unit;
  Needs needs;
  CounterRegister shown_in;
  Basis basis;
  std::string_view meaning;
};

std::span<const CounterSpec> counter_specs();

}  // namespace nvlsim
