// The layouts of `nvidia-smi nvlink`.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "nvlsim/monitoring/telemetry/snapshot.h"

namespace nvlsim {

/// -s, -R, -e, -ec, -gt d and -gt r.
enum class SmiView : std::uint8_t { Status, Remote, Errors, LaneErrors, Data, Raw };

struct SmiQuery {
  SmiView view;
  std::vector<std::string> gpus;  // as -i takes them: an index, a UUID or a bus id; all if empty
  std::optional<int> link;
};

/// Throws InputError for a GPU or a link that is not there.
std::string format_smi(const Snapshot& snapshot, const SmiQuery& query);

/// All of them if `ids` is empty. Throws InputError.
std::vector<const DeviceReading*> gpus_called(const Snapshot& snapshot, const std::vector<std::string>& ids);
/// The line above a GPU's links.
std::string smi_heading(const DeviceReading& gpu);

/// Whether no whole paste of the real tool is known, so that the layout is a guess.
bool is_layout_assumed(SmiView view, int generation);

/// "26.562 GB/s"
std::string speed_text(int mbytes_per_s);

}  // namespace nvlsim
