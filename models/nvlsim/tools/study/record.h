// What a study keeps of one run.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "nvlsim/data/result/result.h"

namespace nvlsim {

/// Completed and Failed are the simulated job's. The others mean that the point has yet to run.
enum class PointStatus : std::uint8_t { Completed, Failed, Refused, Crashed, Missing };
const std::vector<std::string>& point_status_names();

/// The figures of a result, then each single counter's truth summed over the NVLink ports.
const std::vector<std::string>& measure_names();

struct RunRecord {
  PointStatus status = PointStatus::Missing;
  std::string reason;
  std::string fidelity;
  /// As measure_names(). Text, since a count may be too large for a double; empty where there is no figure.
  std::vector<std::string> measures = std::vector<std::string>(measure_names().size());
  std::vector<AlertScore> alerts;

  bool ran() const { return status <= PointStatus::Failed; }
  std::optional<double> measure(std::string_view name) const;
};

RunRecord record_of(const Result& result);

/// For one build of nvlsim to read back. Text that is not whole gives a missing record.
std::string to_lines(const RunRecord& record);
RunRecord record_from_lines(std::string_view text);

}  // namespace nvlsim
