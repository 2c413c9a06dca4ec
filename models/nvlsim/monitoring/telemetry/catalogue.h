// Every counter that a monitoring tool can read, and what each tool calls it. The views, the readers of
// pasted text, the NVML stand-in and `counters list` all work from this table.
//
// A counter is read from the registers that core/counters.cpp declares, which give it its width, its
// overflow and its clearing.
#pragma once

#include <compare>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "nvlsim/data/result/port_counters.h"

namespace nvlsim {

// clang-format off
/// In the order of the table, which is that of nvidia-smi's lines.
enum class CounterId : std::uint8_t {
  DataTx, DataRx, RawTx, RawRx, Bandwidth, ProfiledTx, ProfiledRx, LastXid,
  Replay, Recovery, CrcFlit, CrcData, LaneCrc, Ecc,
  TxPackets, TxBytes, RxPackets, RxBytes, Malformed, BufferOverrun, RxErrors, RxRemoteErrors, RxGeneralErrors,
  LinkIntegrity, TxDiscards, RecoveriesSucceeded, RecoveriesFailed, RecoveryEvents, EffectiveErrors,
  EffectiveBer, SymbolErrors, SymbolBer, FecBin, RawErrors, LaneRawBer, RawBer, PlrBlocks, PlrRetryBlocks,
  PlrRetryEvents,
  SwitchTx, SwitchRx, SwitchReplay, SwitchRecovery, SwitchFlit, SwitchCrc, SwitchLaneCrc, SwitchEcc,
  LatencyLow, LatencyMedium, LatencyHigh, LatencyPanic, LatencyCount, LastFatalSxid, LastNonFatalSxid,
};
// clang-format on

/// Which ports have it. A switch of generation 5 is taken to count as its GPUs do.
enum class CounterFamily : std::uint8_t { Gpu, DataLink, Nvlink5, Switch };
/// From generation 5 on, ports have counters of the family Nvlink5, and switches no driver on the host.
constexpr bool counts_as_nvlink5(int generation) { return generation >= 5; }

enum class CountingEnd : std::uint8_t { Sender, Receiver, Both };

enum class CounterForm : std::uint8_t {
  Total,
  ByLane,
  ByBin,
  PackedBer,
  PackedBerByLane,
  Rate,             // the change of a total in a second, for a whole GPU
  RateInThousands,  // the same, divided by 1000
  LastCode,         // of the kernel log, for a whole device
};

/// What it says about its own link when it moves.
enum class Symptom : std::uint8_t {
  None,
  Corrected,  // FEC has mended errors, as it does on healthy links too
  Damage,     // something arrived broken
  Resend,
  Recovery,
  FollowOn,  // an error, but it names no direction, or its cause lies elsewhere
};

/// What a counter is read from.
struct Registers {
  const PortCounts& counts;
  const Parameters& parameters;
  int element;  // the lane or the bin
};

/// NVML's older fields have an id for each link, in two runs of six, and one for the total.
struct OlderNvmlFields {
  static constexpr int kLinksInRun = 6;
  static constexpr int kLinks = 2 * kLinksInRun;

  int of_link0 = 0;
  int of_link6 = 0;
  int total = 0;  // 0 if there are no such fields

  constexpr int of_link(int link) const {
    return (link < kLinksInRun ? of_link0 : of_link6) + link % kLinksInRun;
  }
};

struct NvmlNames {
  int field = 0;           // takes the link as its scope; lanes and bins follow it
  int error_counter = -1;  // for nvmlDeviceGetNvLinkErrorCounter
  OlderNvmlFields older;
};

constexpr std::string_view kDcgmPrefix = "DCGM_FI_";

/// Names lack that prefix, and have {} for the lane or the bin.
struct DcgmNames {
  int id = 0;
  std::string_view name;
  int older_id = 0;
  std::string_view older_name;
  std::string_view other_ids;  // by link or lane, in order
};

struct Counter {
  CounterId id;
  std::string_view name;
  CounterFamily family;
  CounterForm form;
  CountingEnd end;
  Symptom symptom;
  std::string_view source;  // in counter_specs(); none if no event of the model moves a register for it
  Count (*read)(const Registers&);
  std::string_view unit;
  NvmlNames nvml;
  DcgmNames dcgm;
  std::string_view smi_label;
  std::string_view dcgmi_label;
  Basis basis;  // of the meaning; names and ids are all published
  std::string_view meaning;

  bool is_ber() const { return form == CounterForm::PackedBer || form == CounterForm::PackedBerByLane; }
  bool is_rate() const { return form == CounterForm::Rate || form == CounterForm::RateInThousands; }
  bool is_by_link() const { return !is_rate() && form != CounterForm::LastCode; }
  bool is_error() const { return symptom > Symptom::Corrected; }
  /// Whether `value` stands for no event at all, on one link or summed over a device's.
  bool is_zero(Count value) const;
  /// How many values it has on a link of this many lanes.
  int elements(int lanes) const;
  /// The position of `source` in counter_specs().
  std::optional<std::size_t> source_position() const;
  /// Of its register on such a port; 0 if the port lacks it.
  int bits_on(PortTraits port) const;
};

std::span<const Counter> catalogue();
inline const Counter& counter(CounterId id) { return catalogue()[index(id)]; }

/// One value of a counter.
struct CounterSlot {
  CounterId id;
  int element = 0;

  auto operator<=>(const CounterSlot&) const = default;
};
using CounterValues = std::map<CounterSlot, Count>;

/// Every slot that any link can have.
const std::vector<CounterSlot>& all_slots();
/// A label or a name of the catalogue, with its {} filled in.
std::string with_element(std::string_view pattern, int element);
/// "crc_flit", "fec_bin3"
std::string slot_name(CounterSlot slot);

/// Every counter that the port has and `registers` holds; for a rate, the total that it is the change of.
CounterValues read_counters(const CounterView& registers, const Parameters& parameters, bool on_switch);

/// What an older field of NVML or DCGM answers for a counter that stands at `value`; nothing if unsupported.
std::optional<Count> older_field_value(Count value, const Parameters& parameters);

}  // namespace nvlsim
