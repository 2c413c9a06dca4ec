// A result as the tools of one host would see it.
//
//   const Host host(result);
//   fmt::print("{}", format_smi(host.snapshot(host.last_reading()), {.view = SmiView::Errors}));
#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "nvlsim/data/result/result.h"
#include "nvlsim/monitoring/telemetry/snapshot.h"

namespace nvlsim {

/// Throws InputError, which names the file.
Result read_saved_result(const std::string& path);

/// The parameters of the links and the counters, by PortRecord::wire. One that an early result lacks has its
/// default. Throws InputError for links that have no NVIDIA counters.
std::map<int, Parameters> link_parameters_of(const Result& result);

class Host {
 public:
  /// Without a node, one host sees the whole system. `result` outlives it. Throws InputError.
  explicit Host(const Result& result, std::optional<std::int64_t> node = std::nullopt);

  const Result& result() const { return result_; }
  const Topology& topology() const { return topology_; }
  const Parameters& parameters() const { return parameters_; }
  /// Their numbers in the system, by their index on this host.
  const std::vector<int>& gpus() const { return gpus_; }

  /// When the counters were read: at each sample, or else only at the end.
  const std::vector<Time>& times() const { return times_; }
  std::size_t last_reading() const { return times_.size() - 1; }
  /// The last at or before `time`. Throws InputError if there is none.
  std::size_t reading_at(Time time) const;
  /// Whether the run had cleared any counters by that reading.
  bool has_resets(std::size_t reading) const;

  Snapshot snapshot(std::size_t reading) const { return snapshot(reading, blank_); }
  /// Of the devices whose ports were read at this reading, which is all but in a long run.
  std::set<PortName> devices_read_at(std::size_t reading) const;
  Snapshot snapshot_of(const std::set<PortName>& devices, std::size_t reading) const;

  struct VisiblePort {
    std::size_t position;  // in Result::ports
    PortName name;
    PortName peer;
  };
  const std::vector<VisiblePort>& ports() const { return ports_; }
  CounterValues values_at(const VisiblePort& port, std::size_t reading) const {
    return values(port, record(port, reading));
  }

  /// As software would at that reading; later snapshots show it.
  void clear_errors(PortName port, std::size_t reading);

 private:
  Snapshot snapshot(std::size_t reading, Snapshot blank) const;
  void add_gpus();
  void add_ports();
  PortRecord record(const VisiblePort& port, std::size_t reading) const;
  CounterValues values(const VisiblePort& port, const PortRecord& record) const;
  void add_link(const VisiblePort& port, std::size_t reading, DeviceReading& device) const;
  void add_rates(std::size_t reading, Snapshot& snapshot) const;
  void add_log(std::size_t reading, Snapshot& snapshot) const;

  const Result& result_;
  Topology topology_;
  std::map<int, Parameters> by_wire_;
  Parameters parameters_;
  std::vector<Time> times_;
  std::vector<int> gpus_;
  std::vector<VisiblePort> ports_;
  Snapshot blank_;  // all that never changes
  std::vector<std::pair<Time, KernelMessage>> log_;
  std::map<std::size_t, PortCounts> cleared_;  // by position: the truth when software cleared the port
};

}  // namespace nvlsim
