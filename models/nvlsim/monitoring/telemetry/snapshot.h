// What the tools of one host show at one moment. A result yields a whole one (host.h), and pasted text a part
// of one; every view prints from it, and every check reads it.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "nvlsim/base/topology/topology.h"
#include "nvlsim/monitoring/telemetry/catalogue.h"

namespace nvlsim {

/// One end of a link, or a whole device.
struct PortName {
  static constexpr int kWholeDevice = -1;

  DeviceKind kind;
  int device;
  int link = kWholeDevice;

  auto operator<=>(const PortName&) const = default;
  bool is_whole_device() const { return link == kWholeDevice; }
  PortName owner() const { return {kind, device}; }
  /// "gpu3.link7", "switch2"
  std::string text() const;
};

/// Nothing unless `text` is the name of one NVLink port.
std::optional<PortName> port_named(std::string_view text);

/// A link that was never wired is Down too, as the tools cannot tell. Only DCGM tells Disabled from Down.
enum class LinkStatus : std::uint8_t { NotShown, Up, Asleep, Down, Disabled };

struct LinkReading {
  LinkStatus status = LinkStatus::NotShown;
  int mbytes_per_s = 0;  // one way, coding included; 0 if not shown
  std::optional<PortName> peer;
  CounterValues values;

  bool is_inactive() const { return status == LinkStatus::Down || status == LinkStatus::Disabled; }
};

/// The far end as `nvlink -R` gives it.
struct RemoteEnd {
  std::string bus_id;
  int link;
};
/// Stands for a switch of generation 5, which is not on the host's bus.
constexpr std::string_view kNoBusId = "FFFFFFFF:FF:FF.0";

struct DeviceReading {
  int index = 0;  // as its host numbers it
  std::string name;
  std::string uuid;
  std::string bus_id;
  std::string host;
  bool all_links_down = false;
  bool has_blank_errors = false;  // a tool had no value for an error counter
  std::set<int> reported_down;    // the links that DCGM's health check fails
  std::map<int, LinkReading> links;
  std::map<int, RemoteEnd> remotes;
  CounterValues totals;           // DCGM's, over all links
  CounterValues older_totals;     // the same from its older fields
  std::map<int, int> nvlinks_to;  // its row of `topo -m`

  /// By their state or by DCGM's report, in order.
  std::vector<int> links_down() const;
  /// Not so a switch of generation 5.
  bool is_known_to_dcgm() const { return !totals.empty(); }
  /// False only if both UUIDs are known, and differ.
  bool may_be(std::string_view other_uuid) const;
};

/// An Xid of a GPU, or an SXid of a switch.
struct KernelMessage {
  double uptime_s;
  DeviceKind source;
  std::optional<int> device;  // a GPU's lines name only its bus
  std::string bus_id;
  int code;
  std::optional<int> link;
  bool is_fatal;
  std::string text;
  std::optional<int> cause;  // an earlier Xid, which the line names

  /// "Xid 74", "SXid 20034"
  std::string title() const;
};

enum class Severity : std::uint8_t {
  Good,  // vouches for the links
  Note,
  Unclear,
  Warning,
  Failure,
};

enum class ReportSource : std::uint8_t { FabricState, FabricManager, DcgmHealth, Driver, UnknownCounter };

/// What a tool says in words or with a state code, and no counter of the catalogue holds.
struct StatusReport {
  ReportSource source;
  Severity severity;
  std::string text;
  std::optional<PortName> place;
  std::string bus_id;  // of a GPU that the tool does not number
};

/// The lines of pasted text that look like a tool's output or an error, and that no reader claimed.
struct UnreadLines {
  static constexpr std::size_t kMostKept = 100;
  struct Line {
    std::string file;
    std::int64_t number;
    std::string text;
  };

  std::int64_t count = 0;
  std::vector<Line> first;

  void add(const UnreadLines& more);
};

struct Snapshot {
  std::map<int, DeviceReading> gpus;  // by their number in the system
  std::map<int, DeviceReading> switches;
  std::vector<KernelMessage> log;
  bool shows_kernel_log = false;  // even if it holds no Xid
  std::vector<StatusReport> reports;
  UnreadLines unread;

  /// Null if it is not shown.
  const DeviceReading* device(PortName name) const;
  const LinkReading* link(PortName name) const;

  /// Calls `visit` with the PortName and the DeviceReading of each GPU, then of each switch.
  template <class Visit>
  void for_each_device(Visit visit) const {
    for (const auto& [number, gpu] : gpus) visit(PortName{DeviceKind::Gpu, number}, gpu);
    for (const auto& [number, chip] : switches) visit(PortName{DeviceKind::NvSwitch, number}, chip);
  }

  /// The same with each LinkReading.
  template <class Visit>
  void for_each_link(Visit visit) const {
    for_each_device([&](PortName owner, const DeviceReading& reading) {
      for (const auto& [number, each] : reading.links)
        visit(PortName{owner.kind, owner.device, number}, each);
    });
  }
};

inline std::optional<Count> value_of(const CounterValues& values, CounterSlot slot) {
  const auto found = values.find(slot);
  return found == values.end() ? std::nullopt : std::optional(found->second);
}

/// The rate that the tools show for a link of this width. Throws InputError for one that no link has.
int link_mbytes_per_s(int lanes, double lane_rate_gbps);

/// "00000009:01:00.0", as nvidia-smi writes it, for any tool's way of writing it.
std::string plain_bus_id(std::string_view text);

/// The model's devices have made-up addresses and UUIDs, which follow from their numbers.
std::string bus_id_of(PortName device);
std::string uuid_of(int gpu);

}  // namespace nvlsim
