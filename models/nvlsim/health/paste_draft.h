// The snapshot that the readers of pasted text fill in, and the rules that they share.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "nvlsim/telemetry/snapshot.h"

namespace nvlsim {

/// Each of these throws InputError for a number or a value that cannot be.
class PasteDraft {
 public:
  Snapshot snapshot;

  DeviceReading& device(DeviceKind kind, std::int64_t number);
  static int link_number(std::int64_t number);
  static LinkReading& link(DeviceReading& device, std::int64_t number);
  /// Refuses a second GPU under the same index.
  static void identify(DeviceReading& gpu, std::string_view name, std::string_view uuid);
  /// Leaves out "N/A" and DCGM's blank values, and refuses a second reading.
  static void store(CounterValues& values, CounterSlot slot, std::string_view text);
  /// For a counter that the catalogue lacks: one that counts errors must not pass unseen.
  void store_unknown(std::string_view label, std::string_view text);
};

/// The slots by their canonical label.
std::map<std::string, CounterSlot> slots_by(std::string_view (*label)(const Counter&));

}  // namespace nvlsim
