// The snapshot that the readers of pasted text fill in, and the rules that they share. No rule lets a later
// line replace what an earlier one said, so the order of the lines cannot hide a fault.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "nvlsim/monitoring/telemetry/snapshot.h"

namespace nvlsim {

/// Each of these throws InputError for a number or a value that cannot be, or that contradicts an earlier
/// one.
class PasteDraft {
 public:
  Snapshot snapshot;

  DeviceReading& device(DeviceKind kind, std::int64_t number);
  static int link_number(std::int64_t number);
  static LinkReading& link(DeviceReading& device, std::int64_t number);
  static void identify(DeviceReading& gpu, std::string_view name, std::string_view uuid);
  /// `mbytes_per_s` is 0 where the tool shows no rate.
  static void set_state(LinkReading& link, LinkStatus status, int mbytes_per_s = 0);

  /// These leave out "N/A" and DCGM's blank values, and then return false.
  static bool store(CounterValues& values, CounterSlot slot, std::string_view text);
  /// Of a time series the highest value counts, as clearing a counter does not undo its errors.
  static bool store_sample(CounterValues& values, CounterSlot slot, std::string_view text);
  /// A counter of a link that the catalogue lacks. It passes only at 0, or if its name says that it counts
  /// no errors.
  void store_unknown(std::string_view label, std::string_view text);

  void report(StatusReport report);
  /// For the tools that name a GPU by its address.
  void learn_address(std::string_view uuid, std::string_view bus_id);
  /// Gives the GPUs their addresses.
  Snapshot finish();

 private:
  std::map<std::string, std::string> bus_ids_;  // by UUID
  std::set<std::string> unknown_labels_;
};

/// Whether it is "N/A" or the like.
bool says_no_value(std::string_view text);
/// Nothing for such a value, or for one of DCGM's blank ones.
std::optional<Count> count_in(std::string_view text);

/// The slots by their canonical label.
std::map<std::string, CounterSlot> slots_by(std::string_view (*label)(const Counter&));

}  // namespace nvlsim
