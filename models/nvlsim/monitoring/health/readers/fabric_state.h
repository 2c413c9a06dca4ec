// What a GPU says of its place in an NVSwitch fabric. nvidia-smi gives it in words, and DCGM in NVML's codes.
// The severities are those of DCGM 4.6.0's health check, where it has one.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "nvlsim/monitoring/telemetry/snapshot.h"

namespace nvlsim {

/// For a line of the Fabric section, whose `key` is spelt as the text, the XML or --query-gpu has it. Nothing
/// for a key or a value that is not known.
std::optional<StatusReport> fabric_report(std::string_view key, std::string_view value);

/// Whether only the Fabric section has such a key, or such a value under it.
bool is_surely_of_fabric(std::string_view key, std::string_view value);

/// For DCGM's fields 170, 171, 174 and 175.
std::vector<StatusReport> fabric_manager_status_reports(Count status);
std::vector<StatusReport> fabric_manager_error_reports(Count error);
std::vector<StatusReport> fabric_health_mask_reports(Count mask);
std::vector<StatusReport> fabric_health_summary_reports(Count summary);

/// For a GPU whose driver asks for a reset or the like. `action` is as the tool gives it.
StatusReport recovery_action_report(std::string_view action);

}  // namespace nvlsim
