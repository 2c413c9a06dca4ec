// The hosts behind a file or a folder of pasted text. A fleet is large, so each is read only when it is
// wanted.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "nvlsim/monitoring/telemetry/snapshot.h"

namespace nvlsim {

struct PastedHost {
  std::string name;  // empty if it is the only one
  /// Any thread may call them, and each throws InputError. `before` may be empty.
  std::function<Snapshot()> before;
  std::function<Snapshot()> after;
};

/// In the order of their names, with tray2 before tray10. A file is named after its host. These throw
/// InputError.
std::vector<PastedHost> hosts_in_folder(const std::string& path);
std::vector<PastedHost> hosts_in_text(std::string_view text, const std::string& source);

/// The same hosts at two times.
std::vector<PastedHost> pair_readings(std::vector<PastedHost> before, std::vector<PastedHost> after);

}  // namespace nvlsim
